import { MINUTE } from "../../../functions/platform/duration.ts";
import { messageOf } from "../../../functions/platform/error-message.ts";
import { Tenant } from "../../lab/tenant.ts";
import { type Bound, BOUNDS } from "../bounds.ts";
import { figure } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { mebibytes, memoryOf } from "../memory.ts";
import { deliver, unrelatedEvent } from "../requests.ts";
import type { Rig } from "../rig.ts";
import { metIf, type Row } from "../row.ts";

export const limits: Measure = {
  name: "limits",
  about: "what happens beyond each limit",
  section: "limits",
  async *run(rig) {
    for (const bound of BOUNDS) {
      const row = { what: bound.what, target: bound.expected };
      yield await rig.within(2 * MINUTE, attempt(rig, bound)).then(
        (found) => ({ ...row, ...found }),
        (error: unknown): Row => ({ ...row, result: messageOf(error), verdict: "failed" }),
      );
    }
  },
};

async function attempt(rig: Rig, { exceed }: Bound): Promise<Pick<Row, "result" | "verdict">> {
  const tenant = await Tenant.create(rig.access);
  const start = performance.now();
  const { fn, answer, held } = await exceed(rig, tenant);
  const seconds = (performance.now() - start) / 1000;
  // A refusal counts only if the function goes on working.
  await deliver(fn, unrelatedEvent(tenant.namespace));
  const { peak } = memoryOf(fn);
  await fn.stop();
  return {
    result: `${answer}; peak ${mebibytes(peak)}; ${figure(seconds)} s`,
    verdict: metIf(held && peak <= (await rig.memoryLimit())),
  };
}

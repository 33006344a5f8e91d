import { randomUUID } from "node:crypto";
import type { Stored } from "../../../functions/platform/kubernetes/resources.ts";
import type { FunctionProcess } from "../../lab/function-process.ts";
import { Tenant } from "../../lab/tenant.ts";
import { figure, interleave, median, summary } from "../figures.ts";
import type { Measure } from "../measure.ts";
import {
  allReplaced,
  allSettled,
  AUTO,
  connectSource,
  followChange,
  holding,
  patchTemplate,
  secondsOf,
  setUpFleet,
} from "../restarts.ts";
import type { Rig } from "../rig.ts";
import { metIf, type Row } from "../row.ts";

const REPLICAS = 2;

export const burst: Measure = {
  name: "burst",
  about: "many ConfigMaps changed at once",
  section: "targets",
  async *run(rig) {
    yield* rowsOf(rig, "evict", { components: [], settings: {} });
    yield* rowsOf(rig, "auto", AUTO);
  },
};

async function* rowsOf(
  rig: Rig,
  strategy: string,
  install: { components: string[]; settings: Record<string, string> },
): AsyncGenerator<Row> {
  const { amount, samples } = rig.size({ amount: 200, samples: 1 }, { amount: 12, samples: 1 });
  const tenant = await Tenant.create(rig.access, install.components);
  const fn = await rig.startFunction(tenant, install.settings);
  const names = await setUpFleet(tenant, fn, amount, { replicas: REPLICAS });

  /** With no function, the client patches the templates itself. */
  async function changeAll(watcher: FunctionProcess | undefined): Promise<number> {
    const message = randomUUID();
    const source = watcher && (await connectSource(rig, tenant, watcher));
    let edits: Stored[] = [];
    const course = await followChange(
      rig,
      tenant,
      async () => {
        edits = await Promise.all(names.map((name) => tenant.edit(message, name)));
        if (!watcher) await Promise.all(names.map((name) => patchTemplate(tenant, name)));
      },
      allReplaced(amount * REPLICAS),
    );
    if (watcher) await allSettled(tenant, edits);
    await source?.stop();
    if ((await holding(tenant, message)) !== amount * REPLICAS)
      throw new Error("Not every Pod has the new content.");
    return secondsOf(course);
  }

  const { ours, baseline } = await interleave(
    { warmUps: 0, samples },
    { ours: () => changeAll(fn), baseline: () => changeAll(undefined) },
  );
  const ratio = median(ours) / median(baseline);
  const what = `${amount} ConfigMaps changed at once, under ${strategy}`;
  yield {
    what,
    result: `${summary(ours, "s")}: ${figure(ratio)}×`,
    baseline: `edit, then patch the templates: ${summary(baseline, "s")}`,
    target: "at most 1.2×",
    verdict: metIf(ratio <= 1.2),
  };

  await fn.stop();
  const counted = await rig.startCounted(tenant, install.settings);
  await changeAll(counted.fn);
  // Stopping flushes the last Events, so that they are counted too.
  await counted.fn.stop();
  const calls = counted.proxy.calls.length / amount;
  const ofKind = (pattern: RegExp): string =>
    figure(counted.proxy.calls.filter(({ path }) => pattern.test(path)).length / amount);
  yield {
    what: `${what}: API calls`,
    result: `${figure(calls)} an object: ${ofKind(/\/leases/)} for Leases, ${ofKind(/\/pods/)} for Pods, ${ofKind(/\/events/)} for Events`,
    target: "at most 20 an object",
    verdict: metIf(calls <= 20),
  };
}

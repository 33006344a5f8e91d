import { Tenant } from "../../lab/tenant.ts";
import { figure, interleave, median, millisecondsOf, summary } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { deliverMany, unrelatedEvent } from "../requests.ts";
import { metIf } from "../row.ts";

export const unrelated: Measure = {
  name: "unrelated",
  about: "the rate of Resource-mode events that are not ours",
  section: "targets",
  cluster: "light",
  async *run(rig) {
    const tenant = await Tenant.create(rig.access);
    const event = unrelatedEvent(tenant.namespace);
    const batch = rig.size(1000, 200);
    const rateOf = async (server: { url: string }): Promise<number> =>
      batch / ((await millisecondsOf(() => deliverMany(server, event, batch))) / 1000);

    const [fn, express] = [await rig.startFunction(tenant), await rig.start("bare-express")];
    const { ours, baseline } = await interleave(
      rig.size({ warmUps: 5, samples: 20 }, { warmUps: 1, samples: 3 }),
      { ours: () => rateOf(fn), baseline: () => rateOf(express) },
    );
    const counted = await rig.startCounted(tenant);
    await deliverMany(counted.fn, event, batch);
    // Stopping flushes whatever was put off.
    await counted.fn.stop();

    const share = median(ours) / median(baseline);
    const calls = counted.proxy.calls.length;
    yield {
      what: "Unrelated Resource-mode events, one at a time",
      result: `${summary(ours, "a second")}: ${figure(share * 100)}%; ${calls} API calls`,
      baseline: `express, parsing the same body: ${summary(baseline, "a second")}`,
      target: "no API call; at least 70%",
      verdict: metIf(calls === 0 && share >= 0.7),
    };
  },
};

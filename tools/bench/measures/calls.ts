import { randomUUID } from "node:crypto";
import { Tenant } from "../../lab/tenant.ts";
import { figure, median, summary } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { notify } from "../requests.ts";
import { expectHolding, settled, setUpApp } from "../restarts.ts";
import { metIf } from "../row.ts";

export const calls: Measure = {
  name: "calls",
  about: "API calls for each Pod of a restart",
  section: "targets",
  async *run(rig) {
    for (const replicas of rig.size([100, 1000], [20, 40])) {
      const tenant = await Tenant.create(rig.access);
      const adopter = await rig.startFunction(tenant);
      await setUpApp(tenant, adopter, { maxUnavailable: "25%" }, { replicas });
      await adopter.stop();

      const perPod: number[] = [];
      while (perPod.length < rig.size(replicas > 100 ? 2 : 3, 1)) {
        const { fn, proxy } = await rig.startCounted(tenant);
        const message = randomUUID();
        const edit = await tenant.edit(message);
        await notify(fn, "update", edit);
        await settled(tenant, edit);
        // Stopping flushes the last Events, so that they are counted too.
        await fn.stop();
        await expectHolding(tenant, message, replicas);
        perPod.push(proxy.calls.length / replicas);
      }
      yield {
        what: `API calls in a restart of ${figure(replicas)} Pods at 25%`,
        result: summary(perPod, "a Pod"),
        baseline: "the eviction itself: 1 a Pod",
        target: "at most 4 a Pod",
        verdict: metIf(median(perPod) <= 4),
      };
    }
  },
};

import { randomUUID } from "node:crypto";
import { Tenant } from "../../lab/tenant.ts";
import { summary } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { allSettled, connectSource, holding, setUpFleet } from "../restarts.ts";
import { metIf } from "../row.ts";

const REPLICAS = 2;
/** The function's three lanes: 12 for the source's events, 16 for hops, 4 for Kubernetes Events. */
const MAX_IN_FLIGHT = 32;

export const burst: Measure = {
  name: "burst",
  about: "many ConfigMaps changed at once",
  section: "targets",
  async *run(rig) {
    const { amount, samples } = rig.size({ amount: 200, samples: 2 }, { amount: 12, samples: 1 });
    const tenant = await Tenant.create(rig.access);
    const { fn, proxy } = await rig.startCounted(tenant);
    const names = await setUpFleet(tenant, fn, amount, { replicas: REPLICAS });
    const source = await connectSource(rig, tenant, fn);
    proxy.peakInFlight = 0;

    const times: number[] = [];
    const editTimes: number[] = [];
    let converged = Infinity;
    while (times.length < samples) {
      const message = randomUUID();
      const start = performance.now();
      const edits = await Promise.all(names.map((name) => tenant.edit(message, name)));
      editTimes.push((performance.now() - start) / 1000);
      await allSettled(tenant, edits);
      times.push((performance.now() - start) / 1000);
      converged = Math.min(converged, await holding(tenant, message));
    }

    const { dropped, retried } = source.stats;
    yield {
      what: `${amount} ConfigMaps changed at once`,
      result: [
        `${converged} of ${amount * REPLICAS} Pods converge in ${summary(times, "s")}`,
        `${proxy.peakInFlight} calls in flight at most`,
        `${dropped} events dropped, ${retried} retried`,
      ].join("; "),
      baseline: `the edits alone: ${summary(editTimes, "s")}`,
      target: `all converge; at most ${MAX_IN_FLIGHT} calls in flight; none dropped`,
      verdict: metIf(converged === amount * REPLICAS && proxy.peakInFlight <= MAX_IN_FLIGHT && dropped === 0),
    };
  },
};

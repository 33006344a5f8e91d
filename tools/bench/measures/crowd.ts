import { randomUUID } from "node:crypto";
import { Tenant } from "../../lab/tenant.ts";
import { until } from "../../lab/until.ts";
import { interleave, ratioRow } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { notify } from "../requests.ts";
import { allReplaced, followChange, secondsOf, settled, setUpApp, setUpFleet } from "../restarts.ts";

const APP = { replicas: 4, startDelay: "1s" };

export const crowd: Measure = {
  name: "crowd",
  about: "a restart behind many that wait",
  section: "targets",
  async *run(rig) {
    const { amount, samples } = rig.size({ amount: 100, samples: 3 }, { amount: 8, samples: 1 });
    const waiting = await Tenant.create(rig.access, ["cluster-wide"]);
    const [behind, alone] = [await Tenant.create(rig.access), await Tenant.create(rig.access)];
    const crowded = await rig.startFunction(waiting, {
      WATCH_NAMESPACE: `${waiting.namespace},${behind.namespace}`,
    });
    const idle = await rig.startFunction(alone);
    await Promise.all([setUpApp(behind, crowded, {}, APP), setUpApp(alone, idle, {}, APP)]);
    const names = await setUpFleet(waiting, crowded, amount, { replicas: 1 });
    for (const name of names) await notify(crowded, "update", await waiting.edit("crash", name));
    for (const name of names)
      await until(
        `${name} to be blocked`,
        async () => (await waiting.record(name))?.restart?.state === "blocked",
      );

    async function restart(tenant: Tenant, fn: { url: string }): Promise<number> {
      const edit = await tenant.edit(randomUUID());
      const course = await followChange(
        rig,
        tenant,
        () => notify(fn, "update", edit),
        allReplaced(APP.replicas),
      );
      // A central install keeps its records in its own namespace.
      await settled(
        tenant === behind
          ? { record: (name) => waiting.record(name, "ConfigMap", behind.namespace) }
          : tenant,
        edit,
      );
      return secondsOf(course) * 1000;
    }
    const pairs = await interleave(
      { warmUps: 0, samples },
      { ours: () => restart(behind, crowded), baseline: () => restart(alone, idle) },
    );
    yield ratioRow(
      `A restart behind ${amount} that wait on bad content`,
      pairs,
      "the same restart alone",
      1.3,
    );
  },
};

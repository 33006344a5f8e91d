import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { pods } from "../../../functions/platform/kubernetes/resources.ts";
import { Tenant } from "../../lab/tenant.ts";
import { until } from "../../lab/until.ts";
import { interleave, ratioRow } from "../figures.ts";
import { stopwatch, REPLICAS } from "../stopwatch.ts";
import type { Measure } from "../measure.ts";
import { AUTO, connectSource, holding, patchTemplate, settled, setUpApp } from "../restarts.ts";

export const warm: Measure = {
  name: "warm",
  about: "edit to first Pod deleted, with the function running",
  section: "targets",
  cluster: "light",
  async *run(rig) {
    const [tenant, floor] = await Promise.all([Tenant.create(rig.access), Tenant.create(rig.access)]);
    const fn = await rig.startFunction(tenant);
    await setUpApp(tenant, fn, {}, { replicas: REPLICAS });
    await floor.createConfig();
    await floor.createApp({ replicas: REPLICAS });
    await connectSource(rig, tenant, fn);
    const [timeOurs, timeFloor] = [await stopwatch(rig, tenant), await stopwatch(rig, floor)];

    const pairs = await interleave(rig.size({ warmUps: 5, samples: 25 }, { warmUps: 1, samples: 3 }), {
      ours: () =>
        timeOurs(async () => {
          const edit = await tenant.edit(randomUUID());
          // Polling for the end must not compete with what is being timed.
          await sleep(200);
          await settled(tenant, edit);
        }),
      baseline: () =>
        timeFloor(async () => {
          await floor.edit(randomUUID());
          const [first] = await floor.pods();
          if (!first) throw new Error("The floor has no Pod to delete.");
          await floor.admin.delete(pods(floor.namespace, first.metadata.name));
        }),
    });
    yield ratioRow("Edit to first Pod deleted, warm, under evict", pairs, "edit, list, delete", 3);
  },
};

export const warmAuto: Measure = {
  name: "warm-auto",
  about: "edit to first new Pod, with the function running",
  section: "targets",
  cluster: "light",
  async *run(rig) {
    const [tenant, floor] = await Promise.all([
      Tenant.create(rig.access, AUTO.components),
      Tenant.create(rig.access),
    ]);
    const fn = await rig.startFunction(tenant, AUTO.settings);
    await setUpApp(tenant, fn, {}, { replicas: REPLICAS });
    await floor.createConfig();
    await floor.createApp({ replicas: REPLICAS });
    await connectSource(rig, tenant, fn);
    const [timeOurs, timeFloor] = [
      await stopwatch(rig, tenant, "created"),
      await stopwatch(rig, floor, "created"),
    ];

    const pairs = await interleave(rig.size({ warmUps: 5, samples: 25 }, { warmUps: 1, samples: 3 }), {
      ours: () =>
        timeOurs(async () => {
          const edit = await tenant.edit(randomUUID());
          await sleep(200);
          await settled(tenant, edit);
        }),
      baseline: () =>
        timeFloor(async () => {
          const message = randomUUID();
          await floor.edit(message);
          await patchTemplate(floor);
          await sleep(200);
          await until("the rollout", async () => (await holding(floor, message)) === REPLICAS);
        }),
    });
    yield ratioRow("Edit to first new Pod, warm, under auto", pairs, "edit, patch the template", 2);
  },
};

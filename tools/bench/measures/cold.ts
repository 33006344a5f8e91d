import { randomUUID } from "node:crypto";
import { Tenant } from "../../lab/tenant.ts";
import { spawnCold } from "../cold-process.ts";
import { interleave, ratioRow } from "../figures.ts";
import { stopwatch, REPLICAS } from "../stopwatch.ts";
import type { Measure } from "../measure.ts";
import { deliver, notify, unrelatedEvent } from "../requests.ts";
import { settled, setUpApp } from "../restarts.ts";
import type { Launch } from "../rig.ts";
import type { Row } from "../row.ts";

function lacking(what: string, major: number, factor: number): Row {
  const result = `No Node ${major}. Pass --node${major} PATH.`;
  return { what, result, target: `at most ${factor}×`, verdict: "not run" };
}

export const coldAnswer: Measure = {
  name: "cold-answer",
  about: "process start to first answer, on Node 20 and 24",
  section: "targets",
  cluster: "light",
  async *run(rig) {
    const tenant = await Tenant.create(rig.access);
    const env = { KUBECONFIG: await tenant.kubeconfig() };
    const event = unrelatedEvent(tenant.namespace);
    async function time(launch: Launch): Promise<number> {
      const start = performance.now();
      const child = rig.own(spawnCold(launch));
      await deliver(await child.listening(), event);
      const elapsed = performance.now() - start;
      await child.stop();
      return elapsed;
    }

    for (const { major, runtime, factor } of [
      { major: 20, runtime: rig.runtimes.node20, factor: 3 },
      { major: 24, runtime: rig.runtimes.node24, factor: 3.5 },
    ]) {
      const what = `Process start to first answer, Node ${major}`;
      if (!runtime) {
        yield lacking(what, major, factor);
        continue;
      }
      const ours = await rig.launchOf("serve", env, runtime);
      const bare = await rig.launchOf("bare-http", {}, runtime);
      const pairs = await interleave(rig.size({ warmUps: 2, samples: 25 }, { warmUps: 1, samples: 3 }), {
        ours: () => time(ours),
        baseline: () => time(bare),
      });
      yield ratioRow(what, pairs, "bare node:http", factor);
    }
  },
};

export const coldDelete: Measure = {
  name: "cold-delete",
  about: "process start to first Pod deleted, on Node 24",
  section: "targets",
  cluster: "light",
  async *run(rig) {
    const [what, factor] = ["Process start to first Pod deleted, Node 24", 5];
    const { access, runtimes } = rig;
    if (!runtimes.node24) return yield lacking(what, 24, factor);

    const [tenant, floor] = await Promise.all([Tenant.create(access), Tenant.create(access)]);
    const adopter = await rig.startFunction(tenant);
    await setUpApp(tenant, adopter, {}, { replicas: REPLICAS });
    await adopter.stop();
    await floor.createConfig();
    await floor.createApp({ replicas: REPLICAS });
    const [timeOurs, timeFloor] = [await stopwatch(rig, tenant), await stopwatch(rig, floor)];
    const ours = await rig.launchOf("serve", { KUBECONFIG: await tenant.kubeconfig() }, runtimes.node24);
    const bare = await rig.launchOf(
      "bare-https",
      { SERVER: access.server, CA_FILE: access.caFile, TOKEN: access.adminToken, NAMESPACE: floor.namespace },
      runtimes.node24,
    );

    const pairs = await interleave(rig.size({ warmUps: 1, samples: 15 }, { warmUps: 0, samples: 2 }), {
      async ours() {
        // On Knative the edit comes first too, and its event waits for the process.
        const edit = await tenant.edit(randomUUID());
        return timeOurs(async () => {
          const child = rig.own(spawnCold(ours));
          await notify(await child.listening(), "update", edit);
          await settled(tenant, edit);
          await child.stop();
        });
      },
      baseline: () => timeFloor(() => rig.own(spawnCold(bare)).succeeded()),
    });
    yield ratioRow(what, pairs, "bare node:https", factor);
  },
};

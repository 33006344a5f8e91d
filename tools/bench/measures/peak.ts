import { configMaps, pods } from "../../../functions/platform/kubernetes/resources.ts";
import { setPodState } from "../../cluster/pod-status.ts";
import type { Tenant } from "../../lab/tenant.ts";
import { podTemplate } from "../../lab/workloads.ts";
import { idleSweep, largeCatalogue } from "../catalogue.ts";
import { figure } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { mebibytes, memoryOf, MIB } from "../memory.ts";
import { deliverMany, notify, unrelatedEvent } from "../requests.ts";
import { expectHolding, inBulk, settled, setUpApp } from "../restarts.ts";
import { metIf, type Row } from "../row.ts";

const CONSUMERS = 20;
/** The API server counts the key towards its limit of 1 MiB. */
const LARGE_VALUE = "x".repeat(MIB - 16);

export const peak: Measure = {
  name: "peak",
  about: "peak memory in a large namespace",
  section: "targets",
  cluster: "catalogue",
  async *run(rig) {
    const { large, allPods } = rig.size({ large: 500, allPods: 5000 }, { large: 10, allPods: 200 });
    const limit = Math.min(await rig.memoryLimit(), 256 * MIB);
    const { tenant, size, adoption } = await largeCatalogue(rig);
    const fn = await rig.startFunction(tenant);
    const atStart = memoryOf(fn).peak;
    const row = (what: string, bytes = memoryOf(fn).peak): Row => ({
      what: `Peak memory: ${what}`,
      result: mebibytes(bytes),
      baseline: `just started: ${mebibytes(atStart)}`,
      target: `at most ${mebibytes(limit)}`,
      verdict: metIf(bytes <= limit),
    });

    yield row(
      `first sweep, adopting ${figure(size)} objects in ${figure(adoption.seconds)} s`,
      adoption.peak,
    );
    await idleSweep(fn, size);
    yield row("a new process sweeps them");

    await deliverMany(fn, unrelatedEvent(tenant.namespace, LARGE_VALUE), large);
    yield row(`then gets events for ${large} unrelated ConfigMaps of 1 MiB`);
    await inBulk(large, async (index) => {
      const metadata = { name: `large-${index}` };
      await tenant.admin.create(configMaps(tenant.namespace), { metadata, data: { state: LARGE_VALUE } });
    });
    await idleSweep(fn, size);
    yield row("then sweeps with those present");

    await inBulk(allPods - CONSUMERS, (index) => createBystander(tenant, index));
    await setUpApp(
      tenant,
      fn,
      { podDeleteSelector: null, restartConsumers: "true" },
      { replicas: CONSUMERS },
    );
    const edit = await tenant.edit("two");
    await notify(fn, "update", edit);
    await settled(tenant, edit);
    await expectHolding(tenant, "two", CONSUMERS);
    yield row(`then restarts ${CONSUMERS} consumers among ${figure(allPods)} Pods`);
  },
};

/** Born bound and ignored by the stand-in node, which halves the calls. It gets a status, as that is half its size. */
async function createBystander({ admin, namespace }: Tenant, index: number): Promise<void> {
  const { metadata, spec } = podTemplate({
    name: "bystander",
    config: `config-${index}`,
    podAnnotations: { "stand-in.k8spatterns.io/ignore": "true" },
    podSpec: { nodeName: "node-1" },
  });
  const pod = await admin.create(pods(namespace), {
    metadata: { ...metadata, name: `bystander-${index}` },
    spec,
  });
  await setPodState(admin, pod, "ready");
}

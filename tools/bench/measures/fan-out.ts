import { Tenant } from "../../lab/tenant.ts";
import { figure } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { notify } from "../requests.ts";
import { allReplaced, AUTO, createApps, followChange, holding, secondsOf, settled } from "../restarts.ts";
import type { Rig } from "../rig.ts";
import { metIf } from "../row.ts";

const LINEAR = 1.3;

export const fanOut: Measure = {
  name: "fan-out",
  about: "one ConfigMap with few, and with many, consuming Deployments",
  section: "targets",
  async *run(rig) {
    const [few, many] = rig.size([30, 300], [4, 12]) as [number, number];
    const [small, large] = [await costOf(rig, few), await costOf(rig, many)];
    const [calls, time] = [large.calls / small.calls, large.milliseconds / small.milliseconds];
    yield {
      what: `One ConfigMap with ${many} consuming Deployments, for each of them`,
      result: `${figure(large.calls)} calls: ${figure(calls)}×; ${figure(large.milliseconds)} ms: ${figure(time)}×`,
      baseline: `with ${few}: ${figure(small.calls)} calls; ${figure(small.milliseconds)} ms`,
      target: `both at most ${LINEAR}×`,
      verdict: metIf(calls <= LINEAR && time <= LINEAR),
    };
  },
};

async function costOf(rig: Rig, size: number): Promise<{ calls: number; milliseconds: number }> {
  const tenant = await Tenant.create(rig.access, AUTO.components);
  const { fn, proxy } = await rig.startCounted(tenant, AUTO.settings);
  await notify(fn, "add", await tenant.createConfig({ podDeleteSelector: null, restartConsumers: "true" }));
  await createApps(tenant, size, () => ({ replicas: 1 }));
  const before = proxy.calls.length;

  const edit = await tenant.edit("two");
  const course = await followChange(rig, tenant, () => notify(fn, "update", edit), allReplaced(size));
  await settled(tenant, edit);
  await fn.stop();
  if ((await holding(tenant, "two")) !== size) throw new Error("Not every Pod has the new content.");
  return { calls: (proxy.calls.length - before) / size, milliseconds: (secondsOf(course) * 1000) / size };
}

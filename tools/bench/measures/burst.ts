import { randomUUID } from "node:crypto";
import type { Stored } from "../../../functions/platform/kubernetes/resources.ts";
import type { FunctionProcess } from "../../lab/function-process.ts";
import { Tenant } from "../../lab/tenant.ts";
import { figure } from "../figures.ts";
import type { Measure } from "../measure.ts";
import {
  allReplaced,
  allSettled,
  AUTO,
  connectSource,
  followChange,
  holding,
  inBulk,
  patchTemplate,
  secondsOf,
  setUpFleet,
} from "../restarts.ts";
import type { Rig } from "../rig.ts";
import { metIf, type Row } from "../row.ts";

const REPLICAS = 2;
const LINEAR = 1.3;

const INSTALLS = {
  evict: { components: [], settings: {} },
  auto: AUTO,
  rollout: { components: ["rollout"], settings: { RESTART_STRATEGY: "rollout" } },
};

/** Each has a control plane of its own, since a baseline is slower on one that has been used. */
export const bursts: Measure[] = Object.entries(INSTALLS).map(([strategy, install]) => ({
  name: `burst-${strategy}`,
  about: `many ConfigMaps changed at once, under ${strategy}`,
  section: "targets",
  async *run(rig): AsyncGenerator<Row> {
    const amount = rig.size(200, 12);
    const tenant = await Tenant.create(rig.access, install.components);
    const fn = await rig.startFunction(tenant, install.settings);
    const names = await setUpFleet(tenant, fn, amount, { replicas: REPLICAS });
    const ours = await changeAll(rig, tenant, names, fn);
    await fn.stop();
    const { calls, parts } = await countedChange(rig, tenant, names, install.settings);
    const baseline = await changeAll(rig, tenant, names, undefined);
    const what = `${amount} ConfigMaps changed at once`;
    yield {
      what,
      result: `${figure(ours)} s: ${figure(ours / baseline)}×`,
      baseline: `edit, patch the templates: ${figure(baseline)} s`,
      target: "at most 1.2×",
      verdict: metIf(ours / baseline <= 1.2),
    };
    yield {
      what: "API calls for each",
      result: `${figure(calls)}: ${parts}`,
      target: "at most 20",
      verdict: metIf(calls <= 20),
    };
  },
}));

export const largeBurst: Measure = {
  name: "burst-large",
  about: "ten times as many changed at once",
  section: "targets",
  async *run(rig) {
    async function costOf(amount: number): Promise<{ calls: number; milliseconds: number }> {
      const tenant = await Tenant.create(rig.access, AUTO.components);
      const fn = await rig.startFunction(tenant, AUTO.settings);
      const names = await setUpFleet(tenant, fn, amount, { replicas: REPLICAS });
      await fn.stop();
      const { calls, seconds } = await countedChange(rig, tenant, names, AUTO.settings);
      return { calls, milliseconds: (seconds * 1000) / amount };
    }
    const few = rig.size(200, 4);
    const [small, large] = [await costOf(few), await costOf(10 * few)];
    const [calls, time] = [large.calls / small.calls, large.milliseconds / small.milliseconds];
    yield {
      what: `${(10 * few).toLocaleString("en")} changed at once, under auto, for each`,
      result: `${figure(large.calls)} calls: ${figure(calls)}×; ${figure(large.milliseconds)} ms: ${figure(time)}×`,
      baseline: `with ${few}: ${figure(small.calls)} calls; ${figure(small.milliseconds)} ms`,
      target: `both at most ${LINEAR}×`,
      verdict: metIf(calls <= LINEAR && time <= LINEAR),
    };
  },
};

/** Resolves to the seconds that it took. With no function, the client patches the templates itself. */
async function changeAll(
  rig: Rig,
  tenant: Tenant,
  names: string[],
  fn: FunctionProcess | undefined,
): Promise<number> {
  const message = randomUUID();
  const source = fn && (await connectSource(rig, tenant, fn));
  let edits: Stored[] = [];
  async function change(): Promise<void> {
    edits = await inBulk(names.length, (index) => tenant.edit(message, names[index]));
    if (!fn) await inBulk(names.length, (index) => patchTemplate(tenant, names[index]));
  }
  const course = await followChange(rig, tenant, change, allReplaced(names.length * REPLICAS));
  if (fn) await allSettled(tenant, edits);
  await source?.stop();
  if ((await holding(tenant, message)) !== names.length * REPLICAS)
    throw new Error("Not every Pod has the new content.");
  return secondsOf(course);
}

/** The same behind a proxy, with the calls for each object. */
async function countedChange(
  rig: Rig,
  tenant: Tenant,
  names: string[],
  settings: Record<string, string>,
): Promise<{ seconds: number; calls: number; parts: string }> {
  const { fn, proxy } = await rig.startCounted(tenant, settings);
  const seconds = await changeAll(rig, tenant, names, fn);
  // Stopping flushes the last Events, so that they are counted too.
  await fn.stop();
  const parts = ["Leases", "Pods", "Events"].map((kind) => {
    const calls = proxy.calls.filter(({ path }) => path.includes(`/${kind.toLowerCase()}`));
    return `${figure(calls.length / names.length)} for ${kind}`;
  });
  return { seconds, calls: proxy.calls.length / names.length, parts: parts.join(", ") };
}

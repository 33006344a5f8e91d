import { SECOND } from "../../../functions/platform/duration.ts";
import { startReloadingApps } from "../../lab/reloading-apps.ts";
import { Tenant } from "../../lab/tenant.ts";
import { until } from "../../lab/until.ts";
import { figure } from "../figures.ts";
import type { Measure } from "../measure.ts";
import {
  allReplaced,
  connectSource,
  followChange,
  PATIENCE,
  rolloutRestart,
  secondsOf,
  setUpApp,
} from "../restarts.ts";
import type { Rig } from "../rig.ts";
import { metIf } from "../row.ts";

const REPLICAS = 8;

export const reload: Measure = {
  name: "reload",
  about: "a reload in place beside kubectl rollout restart",
  section: "targets",
  cluster: "light",
  async *run(rig) {
    const startSeconds = rig.size(30, 2);
    const app = { replicas: REPLICAS, startDelay: `${startSeconds}s` };
    // Side by side, since each spends nearly all of its time waiting.
    const [ours, baseline] = await Promise.all([timeReload(rig, app), timeRollout(rig, app)]);
    yield {
      what: `Edit until ${REPLICAS} replicas that take ${startSeconds} s to start serve it, by reload`,
      result: `${figure(ours)} s: ${figure(ours / baseline)}×`,
      baseline: `kubectl rollout restart: ${figure(baseline)} s`,
      target: "at most 0.5×",
      verdict: metIf(ours / baseline <= 0.5),
    };
  },
};

async function timeReload(rig: Rig, app: object): Promise<number> {
  const tenant = await Tenant.create(rig.access, ["reload"]);
  const apps = rig.own(await startReloadingApps(tenant.admin, tenant.namespace));
  const fn = await rig.startFunction(tenant, { RELOAD: "true" });
  await setUpApp(tenant, fn, {}, { ...apps.options(), ...app });
  await until("the apps to listen", async () => (await tenant.pods()).every(({ status }) => status?.podIP));
  await connectSource(rig, tenant, fn);

  const isLoaded = (): boolean => apps.of().filter(({ loaded }) => loaded === "two").length === REPLICAS;
  const start = Date.now();
  const { removed } = await followChange(
    rig,
    tenant,
    () => tenant.edit("two"),
    () => until("every app to load the value", isLoaded, PATIENCE),
  );
  if (removed > 0) throw new Error("Pods were replaced, and not reloaded.");
  return (Date.now() - start) / SECOND;
}

async function timeRollout(rig: Rig, app: object): Promise<number> {
  const tenant = await Tenant.create(rig.access);
  await tenant.createConfig();
  await tenant.createApp(app, PATIENCE);
  const change = (): Promise<string> => tenant.edit("two").then(() => rolloutRestart(tenant));
  return secondsOf(await followChange(rig, tenant, change, allReplaced(REPLICAS)));
}

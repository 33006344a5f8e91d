import { type ClusterAccess, adminClient } from "../cluster/access.ts";
import { startControlPlane } from "../cluster/control-plane.ts";
import { renderManifests, serviceEnv } from "../cluster/manifests.ts";
import { startKubelets } from "../cluster/node.ts";
import { type Source, startSource } from "../cluster/source.ts";
import { startFunction } from "../lab/function-process.ts";
import { Tenant } from "../lab/tenant.ts";

/** One install serves every row, and some rows opt in by Reloader's annotation. */
const COMPONENTS = ["surge", "rollout", "workload-annotations", "cluster-wide"];

export interface Rig {
  access: ClusterAccess;
  /** The install's namespace, which holds the records. */
  home: Tenant;
  source: Source;
  stop(): Promise<void>;
}

/**
 * A control plane that really schedules Pods, counts quotas and binds volumes, with the production bundle running as
 * the shipped account. Nothing sends a sweep: a restart that needs one is minutes behind its twin.
 */
export async function startRig(): Promise<Rig> {
  const cleanups: (() => Promise<unknown>)[] = [];
  async function stop(): Promise<void> {
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  }

  try {
    const controllers = ["resourcequota", "persistentvolume-binder"];
    const controlPlane = await startControlPlane(process.env, { scheduler: true, controllers });
    cleanups.push(() => controlPlane.stop());
    const { access } = controlPlane;
    const kubelets = await startKubelets(adminClient(access));
    cleanups.push(() => kubelets.stop());

    const home = await Tenant.create(access, COMPONENTS);
    const install = { namespace: home.namespace, components: COMPONENTS };
    const fn = await startFunction({
      ...serviceEnv(await renderManifests(access.kubectl, install)),
      KUBECONFIG: await home.kubeconfig(),
      RESTART_DELAY: "0s",
    });
    cleanups.push(fn.kill);
    const source = await startSource(home.admin, { sink: fn.url, namespaces: "*" });
    cleanups.push(() => source.stop());
    return { access, home, source, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

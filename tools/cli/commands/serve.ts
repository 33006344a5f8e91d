import { randomBytes } from "node:crypto";
import pLimit from "p-limit";
import {
  CONFIG_WATCHER,
  CONTROLLER,
  contextOf,
  type Settings,
} from "../../../functions/config-watcher/api.ts";
import { type ControllerApp, createApp } from "../../../functions/platform/controller/app.ts";
import type { Environment } from "../../../functions/platform/controller/settings.ts";
import { closeOnSignal, listen, type Serving } from "../../../functions/platform/http/server.ts";
import { Kubernetes } from "../../../functions/platform/kubernetes/client.ts";
import type { StoredLease } from "../../../functions/platform/kubernetes/leases.ts";
import { listenStandalone } from "../../../functions/platform/source/standalone.ts";
import { EXIT, type ExitCode, explain } from "../exit.ts";
import { connectionOf, type Options } from "../options.ts";
import { warn } from "../output.ts";

export interface ServeOptions extends Options {
  port?: string | undefined;
  host?: string | undefined;
  standalone?: boolean | undefined;
}

/** Resolves once it listens. The server then keeps the process alive. */
export async function serve(options: ServeOptions): Promise<ExitCode> {
  const { close } = await run(await createFunction(options, process.env), options);
  closeOnSignal(close);
  return EXIT.ok;
}

/** Flags win over the environment. */
export async function createFunction(
  options: ServeOptions,
  environment: Environment,
): Promise<ControllerApp<Settings>> {
  const { namespace, allNamespaces, stateNamespace, port, host, kubeconfig, context } = options;
  const settings = {
    ...environment,
    PORT: port ?? environment.PORT,
    HOST: host ?? environment.HOST,
    WATCH_NAMESPACE: allNamespaces ? "*" : (namespace ?? environment.WATCH_NAMESPACE),
    // `-n` names the one namespace, whatever the environment would select.
    ...(namespace !== undefined && !allNamespaces && { WATCH_NAMESPACE_SELECTOR: undefined }),
    STATE_NAMESPACE: stateNamespace ?? (environment.STATE_NAMESPACE || namespace),
  };
  return createApp({ ...CONFIG_WATCHER, readSettings }, settings, { kubeconfig, context });
}

/** A dry run marks each change as handled, so it keeps records of its own, or an install beside it would restart nothing. */
function readSettings(environment: Environment, namespace: string): Settings {
  const settings = CONFIG_WATCHER.readSettings(environment, namespace);
  const stateOwner = `${CONTROLLER}-trial-${randomBytes(4).toString("hex")}`;
  return settings.dryRun ? { ...settings, stateOwner } : settings;
}

/** Listens. Closing also removes a trial's records. */
export async function run(watcher: ControllerApp<Settings>, options: ServeOptions): Promise<Serving> {
  const { port, close } = await (options.standalone ? listenStandalone : listen)(watcher);
  return { port, close: () => close().finally(() => removeTrial(watcher.settings, options)) };
}

async function removeTrial(settings: Settings, options: Options): Promise<void> {
  const { stateOwner, stateNamespace } = settings;
  if (stateOwner === undefined) return;
  try {
    const { state } = contextOf(Kubernetes.connect(connectionOf(options)), settings);
    const all: StoredLease[] = [];
    for await (const lease of state.all()) all.push(lease);
    await pLimit(8).map(all, ({ name, lease }) => state.remove(name, lease.metadata.resourceVersion));
  } catch (error) {
    warn(
      `The dry run's Leases were not removed. ${explain(error)} Remove them with: kubectl delete leases -n ${stateNamespace} -l app.kubernetes.io/managed-by=${stateOwner}`,
    );
  }
}

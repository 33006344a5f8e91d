import { randomBytes } from "node:crypto";
import pLimit from "p-limit";
import { CONFIG_WATCHER, CONTROLLER, contextOf, type Settings } from "../../functions/config-watcher/api.ts";
import {
  type ControllerApp,
  type ControllerDefinition,
  createApp,
} from "../../functions/platform/controller/app.ts";
import type { Environment, RuntimeSettings } from "../../functions/platform/controller/settings.ts";
import { closeOnSignal, listen, type Serving } from "../../functions/platform/http/server.ts";
import { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import type { StoredLease } from "../../functions/platform/kubernetes/leases.ts";
import { listenStandalone } from "../../functions/platform/source/standalone.ts";
import { type ControllerName, DEFINITIONS } from "../controllers.ts";
import { EXIT, type ExitCode, explain } from "../exit.ts";
import { throwawayKey } from "../hidden-install.ts";
import { connectionOf, type Options } from "../options.ts";
import { warn } from "../output.ts";

export interface ServeOptions extends Options {
  controller?: ControllerName | undefined;
  port?: string | undefined;
  host?: string | undefined;
  standalone?: boolean | undefined;
}

const SERVERS: Record<ControllerName, (options: ServeOptions) => Promise<Serving>> = {
  "config-watcher": async (options) => run(await createFunction(options, process.env), options),
  expose: async (options) =>
    listenAs(options, await createWithFlags(DEFINITIONS.expose, options, process.env)),
  "node-reboot": async (options) =>
    listenAs(options, await createWithFlags(DEFINITIONS["node-reboot"], options, process.env)),
};

/** Resolves once it listens. The server then keeps the process alive. */
export async function serve(options: ServeOptions): Promise<ExitCode> {
  const { close } = await SERVERS[options.controller ?? "config-watcher"](options);
  closeOnSignal(close);
  return EXIT.ok;
}

export function createFunction(
  options: ServeOptions,
  environment: Environment,
): Promise<ControllerApp<Settings>> {
  return createWithFlags({ ...CONFIG_WATCHER, readSettings }, options, environment);
}

/** Flags win over the environment. */
function createWithFlags<S extends RuntimeSettings>(
  definition: ControllerDefinition<S>,
  options: ServeOptions,
  environment: Environment,
): Promise<ControllerApp<S>> {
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
  return createApp(definition, settings, { kubeconfig, context });
}

function listenAs({ standalone }: ServeOptions, app: ControllerApp): Promise<Serving> {
  return standalone ? listenStandalone(app) : listen(app);
}

/** A dry run marks each change as handled, so it keeps records of its own, or an install beside it would restart nothing. */
function readSettings(environment: Environment, namespace: string): Settings {
  const { dryRun } = CONFIG_WATCHER.readSettings({ ...environment, WATCH_SECRETS: undefined }, namespace);
  if (!dryRun) return CONFIG_WATCHER.readSettings(environment, namespace);
  // Its records go when it stops, so any key will do.
  const FINGERPRINT_KEY = environment.FINGERPRINT_KEY || throwawayKey();
  const stateOwner = `${CONTROLLER}-trial-${randomBytes(4).toString("hex")}`;
  return { ...CONFIG_WATCHER.readSettings({ ...environment, FINGERPRINT_KEY }, namespace), stateOwner };
}

/** Listens. Closing also removes a trial's records. */
export async function run(watcher: ControllerApp<Settings>, options: ServeOptions): Promise<Serving> {
  const { port, close } = await listenAs(options, watcher);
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

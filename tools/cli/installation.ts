import {
  type Context,
  contextOf,
  CONTROLLER,
  type ObjectRef,
  readSettings,
  type Settings,
  StateStore,
} from "../../functions/config-watcher/api.ts";
import { covers, type Scope } from "../../functions/platform/controller/scope.ts";
import type { Environment } from "../../functions/platform/controller/settings.ts";
import { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { failedWith } from "../../functions/platform/kubernetes/errors.ts";
import { secrets, type Stored } from "../../functions/platform/kubernetes/resources.ts";
import { parseBoolean } from "../../functions/platform/parsing.ts";
import { listOf } from "../../functions/platform/phrases.ts";
import { containerOf, knative, type KnativeObject, OUR_LABEL, plainEnv } from "./install/knative.ts";
import { connectionOf, type Options } from "./options.ts";
import { warn } from "./output.ts";

type Service = Stored<KnativeObject>;

/** One install of config-watcher, seen with the user's rights. Its settings leave Secrets out: see `withSecrets`. */
export interface Installation extends Context {
  /** The namespace that it runs in. */
  home: string;
  /** The namespace that the command is about. */
  namespace: string;
  /** False if neither a Service nor a Lease shows that it exists. */
  found: boolean;
  /** Undefined under `serve` and `dev`. */
  service: Service | undefined;
  environment: Environment;
  watchesSecrets: boolean;
}

export async function findInstallation(options: Options): Promise<Installation> {
  const connection = connectionOf(options);
  const kubernetes = Kubernetes.connect(connection);
  const namespace = options.namespace ?? connection.namespace;
  const nearest = options.stateNamespace ?? namespace;

  let hidden = false;
  let service = await kubernetes.get(knative("Service")(nearest, CONTROLLER)).catch((error: unknown) => {
    if (!failedWith(error, "forbidden")) throw error;
    hidden = true;
    return undefined;
  });
  const isNear = service !== undefined || (await hasLeases(kubernetes, nearest));
  if (!isNear && options.stateNamespace === undefined) service = await searchCluster(kubernetes, namespace);
  if (service) return installationOf(kubernetes, service, namespace);

  if (hidden) {
    warn(
      `You may not get services.serving.knative.dev in namespace ${nearest}, so the install's settings are taken from the defaults and this shell's environment.`,
    );
  }
  const environment = {
    ...process.env,
    WATCH_NAMESPACE: process.env.WATCH_NAMESPACE || `${nearest},${namespace}`,
    STATE_NAMESPACE: nearest,
  };
  return { ...configured(kubernetes, environment, nearest), namespace, found: isNear, service: undefined };
}

export function installationOf(kubernetes: Kubernetes, service: Service, namespace: string): Installation {
  const { env = [], envFrom = [] } = containerOf(service) ?? {};
  if (
    envFrom.length > 0 ||
    env.some(({ name, valueFrom }) => valueFrom && /^(WATCH|STATE|WORKLOAD|RESTART|DRY)_/.test(name))
  )
    warn("The Service takes settings from other objects, and those are not read. Put the values in its env.");
  return { ...configured(kubernetes, plainEnv(service), homeOf(service)), namespace, found: true, service };
}

/** The same install with its fingerprint key, if it watches Secrets. The key is read only when it is needed. */
export async function withSecrets(installation: Installation): Promise<Installation> {
  const { kubernetes, environment, service, home, watchesSecrets } = installation;
  if (!watchesSecrets) return installation;
  const variable = service && containerOf(service)?.env?.find(({ name }) => name === "FINGERPRINT_KEY");
  const source = variable?.valueFrom?.secretKeyRef;
  let key = environment.FINGERPRINT_KEY;
  if (source?.name) {
    const encoded = (await kubernetes.get(secrets(home, source.name)))?.data?.[source.key];
    if (encoded === undefined) {
      throw new Error(
        `The Secret ${source.name} in namespace ${home} is missing or lacks the entry "${source.key}". Restore it, or make it with: ${keyCommand(home, source.name, source.key)}`,
      );
    }
    key = Buffer.from(encoded, "base64").toString();
  }
  return { ...installation, settings: readSettings({ ...environment, FINGERPRINT_KEY: key }, home) };
}

export function keyCommand(namespace: string, name: string, entry: string): string {
  return `kubectl create secret generic ${name} -n ${namespace} --from-literal=${entry}="$(openssl rand -hex 32)"`;
}

/** Why the install never reads this object, if that is so. */
export function whyOutOfScope(
  installation: Installation,
  { kind, namespace }: Omit<ObjectRef, "name">,
): string | undefined {
  const { home, service, settings, watchesSecrets } = installation;
  if (!covers(settings.scope, namespace)) {
    const remedy = service ? "Add it to config-watcher install --watch" : "Add it to WATCH_NAMESPACE";
    return `The install in namespace ${home} does not watch namespace ${namespace}. ${remedy}, or choose another with -n.`;
  }
  if (kind !== "Secret" || watchesSecrets) return undefined;
  const remedy = service
    ? "Install with --secrets"
    : "Set WATCH_SECRETS and FINGERPRINT_KEY as the function has them";
  return `The install in namespace ${home} does not watch Secrets. ${remedy}.`;
}

function configured(
  kubernetes: Kubernetes,
  environment: Environment,
  home: string,
): Omit<Installation, "namespace" | "found" | "service"> {
  const flag = parseBoolean(environment.WATCH_SECRETS?.trim() || "false");
  if (!flag.ok) throw new Error(`WATCH_SECRETS is invalid: ${flag.problem}`);
  const settings = settingsWithoutSecrets(environment, home);
  return { ...contextOf(kubernetes, settings), home, environment, watchesSecrets: flag.value };
}

export function settingsWithoutSecrets(environment: Environment, home: string): Settings {
  return readSettings({ ...environment, WATCH_SECRETS: undefined }, home);
}

/** Reads no other setting, so that a bad one cannot stand in the way of finding, mending or removing an install. */
export function scopeOf(service: Service | undefined, home: string): Scope {
  return readSettings({ WATCH_NAMESPACE: service && plainEnv(service).WATCH_NAMESPACE }, home).scope;
}

function homeOf({ metadata }: Service): string {
  return metadata.namespace ?? "";
}

async function hasLeases(kubernetes: Kubernetes, namespace: string): Promise<boolean> {
  try {
    return !(await new StateStore(kubernetes, namespace).all().next()).done;
  } catch (error) {
    if (failedWith(error, "forbidden")) return false;
    throw error;
  }
}

/** The install that watches this namespace, else the only one there is. */
async function searchCluster(kubernetes: Kubernetes, namespace: string): Promise<Service | undefined> {
  const query = { labelSelector: OUR_LABEL, fieldSelector: `metadata.name=${CONTROLLER}` };
  const all = await kubernetes.list(knative("Service")(), query).catch((error: unknown) => {
    if (failedWith(error, "forbidden", "notFound")) return [];
    throw error;
  });
  const watching = all.filter((each) => covers(scopeOf(each, homeOf(each)), namespace));
  if (watching.length > 1) {
    throw new Error(
      `Several installs watch namespace ${namespace}: those in ${listOf(watching.map(homeOf))}. Choose one with --state-namespace.`,
    );
  }
  return watching[0] ?? (all.length === 1 ? all[0] : undefined);
}

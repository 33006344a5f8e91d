import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
// The package's index also loads its generated client, which doubles the time to start.
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { load } from "js-yaml";
import { messageOf } from "../error-message.ts";
import { isRecord } from "../json.ts";
import { listOf } from "../phrases.ts";
import { quote } from "../printable.ts";

const SERVICE_ACCOUNT_TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token";

/** A cluster and the credentials for it. */
export interface Connection {
  config: KubeConfig;
  context: string;
  server: URL;
  /** The service account's namespace, else the context's, else `default`. */
  namespace: string;
}

export interface ConnectionChoice {
  /** One file, or several separated as in `KUBECONFIG`. */
  kubeconfig?: string | undefined;
  context?: string | undefined;
}

/**
 * Takes the named kubeconfig, else the service account, else `~/.kube/config`. client-node's own
 * `loadFromDefault` is no use here: it ends at localhost:8080, which is this function's port.
 */
export function loadConnection({ kubeconfig, context }: ConnectionChoice): Connection {
  const config = new KubeConfig();
  const home = path.join(homedir(), ".kube", "config");
  if (kubeconfig) merge(config, kubeconfig.split(path.delimiter).filter(Boolean));
  else if (context === undefined && existsSync(SERVICE_ACCOUNT_TOKEN)) config.loadFromCluster();
  else if (existsSync(home)) merge(config, [home]);
  else throw new Error("No cluster: there is no service account and no ~/.kube/config. Set KUBECONFIG.");
  return select(config, context ?? config.currentContext);
}

/** As kubectl merges: missing files are passed over, and the first to define a name wins. */
function merge(config: KubeConfig, files: string[]): void {
  const present = files.filter((file) => existsSync(file));
  if (present.length === 0) {
    throw new Error(
      `The kubeconfig ${listOf(files.map((file) => quote(file, 300)))} does not exist. Check KUBECONFIG.`,
    );
  }
  for (const one of present.map(read)) {
    config.clusters.push(...one.clusters.filter(({ name }) => !config.getCluster(name)));
    config.users.push(...one.users.filter(({ name }) => !config.getUser(name)));
    config.contexts.push(...one.contexts.filter(({ name }) => !config.getContextObject(name)));
    config.currentContext ||= one.currentContext;
  }
}

function read(file: string): KubeConfig {
  const config = new KubeConfig();
  try {
    const document = load(readFileSync(file, "utf8")) ?? {};
    if (!isRecord(document)) throw new Error("it is not a YAML mapping");
    for (const entry of Array.isArray(document.users) ? document.users : []) keepTokenFresh(entry, file);
    config.loadFromString(JSON.stringify(document));
    config.makePathsAbsolute(path.dirname(file));
    return config;
  } catch (cause) {
    // A YAML error goes on to quote the file, credentials included.
    const [summary] = messageOf(cause).split("\n");
    throw new Error(`The kubeconfig ${quote(file, 300)} cannot be read: ${summary}. Check KUBECONFIG.`, {
      cause,
    });
  }
}

/** client-node ignores kubectl's `tokenFile`, but has a provider that rereads a file as its token rotates. */
function keepTokenFresh(entry: unknown, kubeconfig: string): void {
  if (!isRecord(entry) || !isRecord(entry.user) || typeof entry.user.tokenFile !== "string") return;
  const tokenFile = path.resolve(path.dirname(kubeconfig), entry.user.tokenFile);
  entry.user["auth-provider"] ??= { name: "tokenFile", config: { tokenFile } };
}

function select(all: KubeConfig, name: string | undefined): Connection {
  const context = name ? all.getContextObject(name) : null;
  if (!context) {
    const known = listOf(all.contexts.map((each) => quote(each.name))) || "none";
    const cause = name ? `has no context ${quote(name)}` : "has no current context";
    throw new Error(`The kubeconfig ${cause}. Choose one of its contexts: ${known}.`);
  }
  const cluster = all.getCluster(context.cluster);
  if (!cluster || !/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server)) {
    throw new Error(
      `The context ${quote(context.name)} names no cluster with an http or https URL. Mend the kubeconfig.`,
    );
  }
  const server = new URL(cluster.server);
  const config = new KubeConfig();
  // client-node takes plain HTTP, as `kubectl proxy` serves it, only with skipTLSVerify,
  // and applies the cluster's TLS settings only if there is a user.
  config.loadFromClusterAndUser(
    { ...cluster, skipTLSVerify: cluster.skipTLSVerify || server.protocol === "http:" },
    all.getUser(context.user) ?? { name: "anonymous" },
  );
  return { config, context: context.name, server, namespace: context.namespace?.trim() || "default" };
}

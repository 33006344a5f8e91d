import { parseDuration } from "../platform/duration.ts";
import { isRecord, parseJson } from "../platform/json.ts";
import { isNamespaceName } from "../platform/kubernetes/object-names.ts";
import { parseSelector, type Selector } from "../platform/kubernetes/selector.ts";
import { LOG_LEVELS, type LogLevel } from "../platform/log.ts";
import { parseBoolean, type Parsed, parsed, refused, splitList } from "../platform/parsing.ts";
import { quote } from "../platform/printable.ts";
import type { Scope } from "./analyze/scope.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

export interface Settings {
  port: number;
  /** Undefined for all interfaces. */
  host: string | undefined;
  /** The namespace and Knative Service that this function runs as. */
  namespace: string;
  service: string;
  scope: Scope;
  stateNamespace: string;
  /** Undefined for the address that it is called on. */
  selfUrl: URL | undefined;
  restartDelay: number;
  labels: Selector;
  /** Set if, and only if, Secrets are watched. */
  fingerprintKey: string | undefined;
  workloadAnnotations: boolean;
  dryRun: boolean;
  logLevel: LogLevel;
  sink: URL | undefined;
  sinkExtensions: Record<string, string>;
}

const MIN_KEY_LENGTH = 32;

/** Throws one line that names the invalid setting. An empty variable counts as unset. */
export function readSettings(environment: Environment, namespace: string): Settings {
  function read<T>(name: string, parse: (text: string) => Parsed<T>): T | undefined {
    const text = environment[name]?.trim();
    if (!text) return undefined;
    const result = parse(text);
    if (!result.ok) throw new Error(`${name} is invalid: ${result.problem}`);
    return result.value;
  }

  const service = read("K_SERVICE", parsed);
  const route = `http://${service}.${namespace}.svc`;
  const watchSecrets = read("WATCH_SECRETS", parseBoolean) ?? false;
  const fingerprintKey = watchSecrets ? read("FINGERPRINT_KEY", parseKey) : undefined;
  if (watchSecrets && fingerprintKey === undefined) {
    throw new Error("FINGERPRINT_KEY is required with WATCH_SECRETS. Make one with: openssl rand -hex 32");
  }
  return {
    port: read("PORT", parsePort) ?? 8080,
    host: read("HOST", parsed),
    namespace,
    service: service ?? "config-watcher",
    scope: read("WATCH_NAMESPACE", parseScope) ?? { everywhere: false, named: [namespace] },
    stateNamespace: read("STATE_NAMESPACE", parseNamespace) ?? namespace,
    selfUrl: read("SELF_URL", parseUrl) ?? (service && URL.canParse(route) ? new URL(route) : undefined),
    restartDelay: read("RESTART_DELAY", parseDuration) ?? 0,
    labels: read("WATCH_LABELS", parseSelector) ?? [],
    fingerprintKey,
    workloadAnnotations: read("WORKLOAD_ANNOTATIONS", parseBoolean) ?? false,
    dryRun: read("DRY_RUN", parseBoolean) ?? false,
    logLevel: read("LOG_LEVEL", parseLogLevel) ?? "info",
    sink: read("K_SINK", parseUrl),
    sinkExtensions: read("K_CE_OVERRIDES", parseOverrides) ?? {},
  };
}

function parsePort(text: string): Parsed<number> {
  const isPort = /^\d{1,5}$/.test(text) && Number(text) <= 65_535;
  return isPort ? parsed(Number(text)) : refused(`${quote(text)} is not a port. Give a number up to 65535.`);
}

function parseNamespace(text: string): Parsed<string> {
  if (isNamespaceName(text)) return parsed(text);
  return refused(`${quote(text)} is not a namespace. Use lower-case letters, digits and "-".`);
}

function parseScope(text: string): Parsed<Scope> {
  const entries = [...new Set(splitList(text))];
  const named = entries.filter((entry) => entry !== "*");
  const bad = entries.length === 0 ? text : named.find((entry) => !isNamespaceName(entry));
  if (bad !== undefined)
    return refused(`${quote(bad)} is not a namespace. Give names separated by commas, or "*".`);
  return parsed({ everywhere: entries.includes("*"), named });
}

/** The text is not repeated in the problem: a URL can hold a password. */
function parseUrl(text: string): Parsed<URL> {
  const isUrl = /^https?:\/\//i.test(text) && URL.canParse(text);
  return isUrl
    ? parsed(new URL(text))
    : refused("it is not a URL. Give one that starts with http:// or https://.");
}

function parseKey(text: string): Parsed<string> {
  if (text.length >= MIN_KEY_LENGTH) return parsed(text);
  return refused(`it is shorter than ${MIN_KEY_LENGTH} characters. Make one with: openssl rand -hex 32`);
}

function parseLogLevel(text: string): Parsed<LogLevel> {
  const level = LOG_LEVELS.find((each) => each === text.toLowerCase().replace("warning", "warn"));
  return level
    ? parsed(level)
    : refused(`${quote(text)} is not a level. Use one of ${LOG_LEVELS.join(", ")}.`);
}

/** A SinkBinding's `ceOverrides`. */
function parseOverrides(text: string): Parsed<Record<string, string>> {
  const overrides = parseJson(text);
  const extensions = isRecord(overrides) ? (overrides.extensions ?? {}) : undefined;
  const entries = isRecord(extensions) ? Object.entries(extensions) : undefined;
  if (!entries?.every(([name, value]) => /^[a-z0-9]+$/.test(name) && typeof value === "string")) {
    return refused('it must be JSON like {"extensions":{"team":"shop"}}, with lower-case names.');
  }
  return parsed(Object.fromEntries(entries.map(([name, value]) => [name, String(value)])));
}

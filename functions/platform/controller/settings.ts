import { isRecord, parseJson } from "../json.ts";
import { isNamespaceName } from "../kubernetes/object-names.ts";
import { parseSelector, type Selector } from "../kubernetes/selector.ts";
import { LOG_LEVELS, type LogLevel } from "../log.ts";
import { parseBoolean, type Parsed, parsed, parseTyped, refused, splitList } from "../parsing.ts";
import { quote } from "../printable.ts";
import type { Scope } from "./scope.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

/** The settings that every controller has. */
export interface RuntimeSettings {
  port: number;
  /** Undefined for all interfaces. */
  host: string | undefined;
  /** The namespace and Knative Service that this function runs as. */
  namespace: string;
  service: string;
  scope: Scope;
  labels: Selector;
  stateNamespace: string;
  /** Undefined for the address that it is called on. */
  selfUrl: URL | undefined;
  dryRun: boolean;
  logLevel: LogLevel;
  sink: URL | undefined;
  sinkExtensions: Record<string, string>;
}

/** Throws one line that names the invalid setting. An empty variable counts as unset. */
export function settingsReader(
  environment: Environment,
): <T>(name: string, parse: (text: string) => Parsed<T>) => T | undefined {
  return (name, parse) => {
    const text = environment[name]?.trim();
    if (!text) return undefined;
    const result = parseTyped(text, parse);
    if (!result.ok) throw new Error(`${name} is invalid: ${result.problem}`);
    return result.value;
  };
}

export function readRuntimeSettings(
  environment: Environment,
  namespace: string,
  controller: string,
): RuntimeSettings {
  const read = settingsReader(environment);
  const service = read("K_SERVICE", parsed);
  const route = `http://${service}.${namespace}.svc`;
  const scope = read("WATCH_NAMESPACE", parseScope) ?? { everywhere: false, named: [namespace] };
  const selector = read("WATCH_NAMESPACE_SELECTOR", parseSelector);
  if (selector && !scope.everywhere) {
    throw new Error(
      'WATCH_NAMESPACE_SELECTOR chooses among all namespaces, so it needs WATCH_NAMESPACE="*". Set that, or remove the selector.',
    );
  }
  return {
    port: read("PORT", parsePort) ?? 8080,
    host: read("HOST", parsed),
    namespace,
    service: service ?? controller,
    scope: selector ? { ...scope, selector } : scope,
    labels: read("WATCH_LABELS", parseSelector) ?? [],
    stateNamespace: read("STATE_NAMESPACE", parseNamespace) ?? namespace,
    selfUrl: read("SELF_URL", parseUrl) ?? (service && URL.canParse(route) ? new URL(route) : undefined),
    dryRun: read("DRY_RUN", parseBoolean) ?? false,
    logLevel: read("LOG_LEVEL", parseLogLevel) ?? "info",
    sink: read("K_SINK", parseUrl),
    sinkExtensions: read("K_CE_OVERRIDES", parseOverrides) ?? {},
  };
}

export function parsePort(text: string): Parsed<number> {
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
export function parseUrl(text: string): Parsed<URL> {
  const isUrl = /^https?:\/\//i.test(text) && URL.canParse(text);
  return isUrl
    ? parsed(new URL(text))
    : refused("it is not a URL. Give one that starts with http:// or https://.");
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

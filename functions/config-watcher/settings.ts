import {
  type Environment,
  parseUrl,
  readRuntimeSettings,
  type RuntimeSettings,
  settingsReader,
} from "../platform/controller/settings.ts";
import { parseDuration, SECOND } from "../platform/duration.ts";
import { parseBoolean, type Parsed, parsed, refused, splitList } from "../platform/parsing.ts";
import { quote } from "../platform/printable.ts";
import { parseWindow } from "../platform/scheduling/window.ts";
import { parseStrategy } from "./annotations/values.ts";
import { CONTROLLER, type Rules } from "./model.ts";

export type NotifyLevel = "info" | "warning";

export type Settings = RuntimeSettings &
  Rules & {
    /** Whose Leases these are, if not the install's. A trial keeps records of its own. */
    stateOwner?: string;
    notifyUrl?: URL | undefined;
    notifyLevel?: NotifyLevel | undefined;
  };

const MIN_KEY_LENGTH = 32;

/** Throws one line that names the invalid setting. */
export function readSettings(environment: Environment, namespace: string): Settings {
  const read = settingsReader(environment);
  const watchSecrets = read("WATCH_SECRETS", parseBoolean) ?? false;
  const fingerprintKey = watchSecrets ? read("FINGERPRINT_KEY", parseKey) : undefined;
  if (watchSecrets && fingerprintKey === undefined) {
    throw new Error("FINGERPRINT_KEY is required with WATCH_SECRETS. Make one with: openssl rand -hex 32");
  }
  const restartOnChange = read("RESTART_ON_CHANGE", parseBoolean) ?? false;
  return {
    ...readRuntimeSettings(environment, namespace, CONTROLLER),
    restartDelay: read("RESTART_DELAY", parseDuration) ?? 0,
    // Kubelets were seen to serve old content for 54 s.
    reconnectDelay: read("RECONNECT_DELAY", parseDuration) ?? 90 * SECOND,
    restartStrategy: read("RESTART_STRATEGY", parseStrategy),
    restartWindow: read("RESTART_WINDOW", parseWindow),
    maxConcurrentRestarts: read("MAX_CONCURRENT_RESTARTS", parseCap),
    notifyUrl: read("NOTIFY_URL", parseUrl),
    notifyLevel: read("NOTIFY_LEVEL", parseNotifyLevel),
    fingerprintKey,
    workloadAnnotations: (read("WORKLOAD_ANNOTATIONS", parseBoolean) ?? false) || restartOnChange,
    restartOnChange,
    sharedObjects: read("SHARED_OBJECTS", parseNames),
    sharedMaxFailures: read("SHARED_MAX_FAILURES", parseFailures),
    mayReload: read("RELOAD", parseBoolean) ?? false,
    mayExec: read("RELOAD_EXEC", parseBoolean) ?? false,
    runJobs: read("RUN_JOBS", parseBoolean) ?? false,
  };
}

function parseNotifyLevel(text: string): Parsed<NotifyLevel> {
  if (/^warn(ing)?$/i.test(text)) return parsed("warning");
  if (/^info$/i.test(text)) return parsed("info");
  return refused(
    `${quote(text)} is not a level. Use "warning" for what needs a person, or "info" for completed restarts too.`,
  );
}

function parseKey(text: string): Parsed<string> {
  if (text.length >= MIN_KEY_LENGTH) return parsed(text);
  return refused(`it is shorter than ${MIN_KEY_LENGTH} characters. Make one with: openssl rand -hex 32`);
}

function parseNames(text: string): Parsed<string[]> {
  const names = splitList(text);
  const bad = names.find((name) => !/^[-a-z\d.*?]{1,253}$/.test(name));
  if (bad === undefined) return parsed(names);
  return refused(
    `${quote(bad)} can match no ConfigMap's name. Give names alone, with commas between them and "*" as a wildcard: "ca-bundle,trust-*".`,
  );
}

/** Each failure takes room in one Lease. */
function parseFailures(text: string): Parsed<number> {
  return /^\d{1,2}$/.test(text)
    ? parsed(Number(text))
    : refused(`${quote(text)} is not a number from 0 to 99.`);
}

/** Each slot takes room in one Lease. */
function parseCap(text: string): Parsed<number> {
  const isCap = /^[1-9]\d*$/.test(text) && Number(text) <= 500;
  return isCap
    ? parsed(Number(text))
    : refused(`${quote(text)} is not a number from 1 to 500. For no cap, leave it unset.`);
}

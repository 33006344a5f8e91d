import {
  type Environment,
  readRuntimeSettings,
  type RuntimeSettings,
  settingsReader,
} from "../platform/controller/settings.ts";
import { MINUTE, parseDuration } from "../platform/duration.ts";
import { parseSelector, type Selector } from "../platform/kubernetes/selector.ts";
import { parseBoolean, type Parsed, parsed, refused } from "../platform/parsing.ts";
import { quote } from "../platform/printable.ts";
import { parseWindow } from "../platform/scheduling/window.ts";
import { APP, type Rules } from "./model.ts";

export type Settings = RuntimeSettings & Rules & { readsSentinels: boolean };

/** Each slot takes room in one Lease. */
const MAX_SLOTS = 100;

/** Throws one line that names the invalid setting. */
export function readSettings(environment: Environment, namespace: string): Settings {
  const read = settingsReader(environment);
  return {
    ...readRuntimeSettings(environment, namespace, APP),
    window: read("REBOOT_WINDOW", parseWindow),
    slots: read("MAX_CONCURRENT_REBOOTS", parseSlots) ?? 1,
    drainTimeout: read("DRAIN_TIMEOUT", parseTimeout) ?? 15 * MINUTE,
    // The agent may wait for 10 minutes of uptime, and a physical server can take 15 more to boot.
    rebootTimeout: read("REBOOT_TIMEOUT", parseTimeout) ?? 30 * MINUTE,
    settle: read("REBOOT_SETTLE", parseDuration) ?? MINUTE,
    blockingPods: read("REBOOT_BLOCKING_PODS", parseSelectors) ?? [],
    readsSentinels: read("REBOOT_REQUIRED", parseBoolean) ?? false,
  };
}

/** A selector cannot say "or", so there may be several. An empty one would match every Pod. */
function parseSelectors(text: string): Parsed<Selector[]> {
  const selectors: Selector[] = [];
  for (const part of text.split(/[;\r\n]/).filter((each) => each.trim() !== "")) {
    const selector = parseSelector(part.trim());
    if (!selector.ok) return refused(`${selector.problem} Separate selectors by ";".`);
    selectors.push(selector.value);
  }
  return parsed(selectors);
}

function parseSlots(text: string): Parsed<number> {
  const slots = /^\d{1,9}$/.test(text) ? Number(text) : 0;
  if (slots >= 1 && slots <= MAX_SLOTS) return parsed(slots);
  return refused(`${quote(text)} is not a number of Nodes. Give a whole number from 1 to ${MAX_SLOTS}.`);
}

/** In kubectl and kured 0 means "wait for ever". Here it would give up at once. */
function parseTimeout(text: string): Parsed<number> {
  const timeout = parseDuration(text);
  if (!timeout.ok || timeout.value > 0) return timeout;
  return refused(`${quote(text)} leaves no time. Give a duration like "15m", up to "24h".`);
}

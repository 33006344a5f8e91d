import {
  type Environment,
  readRuntimeSettings,
  type RuntimeSettings,
  type Setting,
  tableReader,
  toggle,
} from "../platform/controller/settings.ts";
import { parseDuration } from "../platform/duration.ts";
import { parseSelector, type Selector } from "../platform/kubernetes/selector.ts";
import { type Parsed, parsed, refused } from "../platform/parsing.ts";
import { quote } from "../platform/printable.ts";
import { parseWindow } from "../platform/scheduling/window.ts";
import { APP, type Rules } from "./model.ts";

export type Settings = RuntimeSettings & Rules & { readsSentinels: boolean };

/** Each slot takes room in one Lease. */
const MAX_SLOTS = 100;

export const SETTINGS = {
  REBOOT_WINDOW: { parse: parseWindow, about: "The window in which drains and approvals may happen." },
  MAX_CONCURRENT_REBOOTS: {
    parse: parseSlots,
    default: "1",
    about: `Slots, up to ${MAX_SLOTS}. Every NotReady Node uses one.`,
  },
  DRAIN_TIMEOUT: {
    parse: parseTimeout,
    default: "15m",
    about:
      "Then the Node is put back. It retries behind the others, after a wait that starts as long and doubles up to 6 hours. A cancel clears that wait.",
  },
  // The agent may wait for 10 minutes of uptime, and a physical server can take 15 more to boot.
  REBOOT_TIMEOUT: { parse: parseTimeout, default: "30m", about: "From approval to return." },
  REBOOT_SETTLE: {
    parse: parseDuration,
    default: "1m",
    about:
      "The wait before the uncordon, and again after. Under `30s`, a late cancel can free a slot too soon.",
  },
  REBOOT_BLOCKING_PODS: {
    parse: parseSelectors,
    about:
      "Label selectors, separated by `;`. An unfinished Pod that matches, in any namespace, holds its Node back. Sweeps check again.",
  },
  REBOOT_REQUIRED: toggle("Set by `--reboot-required`."),
} satisfies Record<string, Setting>;

/** Throws one line that names the invalid setting. */
export function readSettings(environment: Environment, namespace: string): Settings {
  const read = tableReader(environment, SETTINGS);
  return {
    ...readRuntimeSettings(environment, namespace, APP),
    window: read("REBOOT_WINDOW"),
    slots: read("MAX_CONCURRENT_REBOOTS"),
    drainTimeout: read("DRAIN_TIMEOUT"),
    rebootTimeout: read("REBOOT_TIMEOUT"),
    settle: read("REBOOT_SETTLE"),
    blockingPods: read("REBOOT_BLOCKING_PODS") ?? [],
    readsSentinels: read("REBOOT_REQUIRED"),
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

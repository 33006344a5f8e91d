import { isOlderVersion } from "../../../platform/kubernetes/resource-version.ts";
import {
  CANCEL_UP_TO,
  parseCancelUpTo,
  parseRestartBefore,
  requestsIn,
  RESTART_BEFORE,
} from "../../annotations/requests.ts";
import type { Config } from "../../model.ts";
import type { Install } from "../../state/install-record.ts";
import type { ObjectRecord, Restart } from "../../state/object-record.ts";
import { changedKeys, type Event } from "../report/event.ts";
import { includesEdit, keysOf, storable } from "./changes.ts";
import { withChange } from "./pending.ts";

// Each value of a request acts once.

/** A tool that puts an old value back makes no new request, unless this many others have come in between. */
const REMEMBERED = 8;

export function rememberRequests(
  { annotations }: Config,
  { requests = [] }: Pick<ObjectRecord, "requests"> = {},
): string[] | undefined {
  const present = requestsIn(annotations).map(({ id }) => id);
  const all = [...requests.filter((id) => !present.includes(id)), ...present].slice(-REMEMBERED);
  return all.length > 0 ? all : undefined;
}

function unseen(key: string, { annotations }: Config, { requests = [] }: ObjectRecord): string | undefined {
  return requestsIn(annotations).find((each) => each.key === key && !requests.includes(each.id))?.text;
}

/** The version up to which a new request cancels. One for another object, or for a version to come, is ignored. */
export function cancelledVersion(config: Config, before: ObjectRecord): string | undefined {
  const request = parseCancelUpTo(unseen(CANCEL_UP_TO, config, before) ?? "");
  if (!request.ok || request.value.uid !== config.uid) return undefined;
  return isOlderVersion(config.resourceVersion, request.value.version) ? undefined : request.value.version;
}

/** Drops the changes up to that version. Pods hold either content from here on, so no revert may spare any. */
export function withCancel(
  record: ObjectRecord,
  { upTo, by, now }: { upTo?: string; by: string; now: number },
): { record: ObjectRecord; dropped: Restart | undefined } {
  const { restart } = record;
  const later = restart?.changes.filter(({ id }) => upTo !== undefined && isOlderVersion(upTo, id)) ?? [];
  if (!restart || later.length === restart.changes.length) return { record, dropped: undefined };
  const dropped = { ...restart, changes: restart.changes.filter((change) => !later.includes(change)) };
  // An earlier recheck would reload what has been dropped.
  const kept = { ...record, recheck: undefined };
  if (later.length > 0)
    return { record: { ...kept, restart: { ...restart, changes: later, before: undefined } }, dropped };
  const lastChange = {
    ...(includesEdit(dropped.changes) && record.lastChange),
    at: dropped.lastEditAt,
    keys: storable(keysOf(dropped.changes)),
    outcome: "RestartCancelled",
    cancelledBy: by,
    cancelledAt: now,
  };
  return { record: { ...kept, restart: undefined, baseline: undefined, lastChange }, dropped };
}

export function cancelledEvent({ changes }: Restart, by: string): Event {
  const message = `The restart was cancelled by ${by}. ${changedKeys(keysOf(changes))} Pods that were not replaced keep the old content, and any new Pod reads the present one.`;
  return { reason: "RestartCancelled", message };
}

/** Undefined unless a restart is newly asked for. It is a change of no key, which concerns every Pod that is older. */
export function withRestartRequest(
  seen: { config: Config; install: Install; now: number },
  before: ObjectRecord,
  record: ObjectRecord,
): ObjectRecord | undefined {
  const { config, now } = seen;
  const time = parseRestartBefore(unseen(RESTART_BEFORE, config, before) ?? "");
  if (!time.ok) return undefined;
  const { resourceVersion } = config;
  const earlier = record.restart?.changes.find(({ olderThan }) => olderThan)?.olderThan ?? 0;
  // An edit that came in the same version has its id.
  const isTaken = record.restart?.changes.some(({ id }) => id === resourceVersion);
  const change = {
    id: isTaken ? `${resourceVersion}-restart` : resourceVersion,
    keys: [],
    asked: true,
    olderThan: Math.max(earlier, time.value),
  };
  const lastChange = isTaken ? record.lastChange : { at: now, keys: [], resourceVersion };
  return { ...withChange(seen, undefined, record, change), lastChange };
}

/** A request that cannot be read holds nothing up, and is told of once. */
export function invalidRequests(config: Config, before: ObjectRecord): Event[] {
  const parsers = { [RESTART_BEFORE]: parseRestartBefore, [CANCEL_UP_TO]: parseCancelUpTo };
  return Object.entries(parsers).flatMap(([key, parse]): Event[] => {
    const text = unseen(key, config, before);
    const result = text === undefined ? undefined : parse(text);
    if (!result || result.ok) return [];
    return [
      {
        reason: "InvalidAnnotation",
        message: `${key} is invalid, so it was ignored: ${result.problem}`,
        isPassing: true,
      },
    ];
  });
}

import type { Request } from "../../../platform/controller/controller.ts";
import { MINUTE, SECOND } from "../../../platform/duration.ts";
import { isOlderVersion } from "../../../platform/kubernetes/resource-version.ts";
import type { Config, ObjectRef, Rules } from "../../model.ts";
import type { Install } from "../../state/install-record.ts";
import type { Change, ObjectRecord, StoredRecord } from "../../state/object-record.ts";
import { type Policy, readPolicy } from "../annotations.ts";
import { changedKeys, type Event } from "../events.ts";
import { isWatched } from "../scope.ts";
import { addChange, keysOf, storable } from "./changes.ts";
import { compare, fingerprintOf } from "./fingerprint.ts";
import { isKeyWatched, type KeyFilter } from "./globs.ts";

/** What is known of one object before its Pods are looked at. */
export interface Observed {
  /** `adopt` comes from the command of that name. */
  request: Omit<Request<ObjectRef>, "cause"> & { cause: Request["cause"] | "adopt" };
  stored: StoredRecord;
  install: Install;
  /** Undefined if the object is gone. */
  config: Config | undefined;
}

export interface Detection extends Observed {
  policy: Policy;
  /** The record as it should be now. Undefined to write none. */
  record: ObjectRecord | undefined;
  events: Event[];
  outcome: "unwatched" | "adopted" | "unchanged" | "ignored" | "changed";
  /** A sweep has led to this reconcile. */
  swept?: boolean;
}

type Finding = Pick<Detection, "record" | "events" | "outcome">;

/** How long an update may trail the adoption that overtook it. */
const DOUBT = 15 * MINUTE;

/** Compares an object with its record, and notes in the record whether a restart is pending. */
export function detectChange(observed: Observed, rules: Rules, now: number): Detection {
  const { request, stored, config } = observed;
  const policy = readPolicy(config?.annotations ?? {});
  const known = { ...observed, policy };
  if (stored.found === "newer") {
    const message = `Its record has version ${stored.version}, which this release cannot read, so nothing is restarted. Upgrade config-watcher, or delete the record's Lease to adopt the object afresh.`;
    return {
      ...known,
      record: undefined,
      events: [{ reason: "RecordTooNew", message }],
      outcome: "unwatched",
    };
  }
  if (!config || !isWatched(request.ref, config, rules)) {
    const adopts = config !== undefined && request.cause === "adopt" && !stored.record?.restart;
    // The fingerprint stays as it was, so that a change made meanwhile is found if the object comes back.
    const record = adopts
      ? { ...stored.record, ...snapshot(request, config, {}), goneAt: now }
      : stored.record;
    const outcome = adopts ? "adopted" : "unwatched";
    return { ...known, record: record && { ...record, goneAt: record.goneAt ?? now }, events: [], outcome };
  }
  const seen: Seen = { ...known, config, rules, now, filter: policy.problems.length > 0 ? {} : policy };
  return { ...known, ...(stored.record ? seeAgain(seen, stored.record) : seeFirst(seen)) };
}

/** What a second detection would find, once `record` is stored and if the object stays as it is. */
export function asStored(detection: Detection, record: ObjectRecord | undefined): Detection {
  const stored = record ? ({ found: "record", record } as const) : detection.stored;
  return { ...detection, stored, record, events: [], outcome: "unchanged", swept: false };
}

interface Seen extends Observed {
  config: Config;
  policy: Policy;
  filter: KeyFilter;
  rules: Rules;
  now: number;
}

function snapshot({ ref }: Observed["request"], config: Config, filter: KeyFilter): ObjectRecord {
  return {
    version: 1,
    object: { kind: ref.kind, namespace: ref.namespace, name: ref.name, uid: config.uid },
    resourceVersion: config.resourceVersion,
    fingerprint: fingerprintOf(config.content, filter),
  };
}

function seeFirst(seen: Seen): Finding {
  const { request, config, policy, install, now } = seen;
  const record = snapshot(request, config, seen.filter);
  if (seen.stored.found === "damaged") {
    const message =
      "Its record was damaged, so the object was adopted afresh. If a change was waiting, restart its Pods by hand.";
    return { record, events: [{ reason: "RecordDamaged", message }], outcome: "adopted" };
  }
  if (request.cause === "update" && !config.annotatedLast) return owe(seen, record, {});

  // If the event showed this very version, no update is still on its way.
  if (request.resourceVersion !== config.resourceVersion)
    record.adopted = { resourceVersion: config.resourceVersion, at: now };
  const message = "Recorded the content as it stands. The next change to it restarts the Pods.";
  const events: Event[] =
    policy.annotated && policy.problems.length === 0 ? [{ reason: "Adopted", message }] : [];
  // An object older than the install did not appear on our watch, and installing restarts nothing.
  const createdSinceInstall = config.createdAt + SECOND > (install.firstSweepAt ?? Infinity);
  const appeared = request.cause === "add" || (request.cause === "sweep" && createdSinceInstall);
  return { record: appeared ? oweAppearance(seen, record, 0) : record, events, outcome: "adopted" };
}

function seeAgain(seen: Seen, before: ObjectRecord): Finding {
  const { request, config, filter, now } = seen;
  const current = snapshot(request, config, filter);
  const record: ObjectRecord = {
    ...before,
    ...current,
    object: { ...before.object, ...current.object },
    fingerprint: { ...before.fingerprint, keys: undefined, watched: undefined, ...current.fingerprint },
    goneAt: undefined,
  };
  if (before.fingerprint.keyId !== config.content.keyId) {
    const message =
      "FINGERPRINT_KEY has changed, so the Secret was adopted afresh and an edit made meanwhile restarts nothing. Keep the key the same across upgrades.";
    return { record, events: [{ reason: "FingerprintKeyChanged", message }], outcome: "adopted" };
  }
  if (isOvertakenUpdate(seen, before)) return owe(seen, record, {});

  const difference = compare(before.fingerprint, config.content, filter);
  if (difference && !difference.ignored) {
    return owe(seen, record, {
      keys: storable(difference.keys?.filter((key) => isKeyWatched(key, filter))),
    });
  }
  const wasMissing = before.object.uid !== config.uid && before.goneAt !== undefined;
  const kept = dropIgnored(wasMissing ? oweAppearance(seen, record, before.goneAt ?? 0) : record, filter);
  const ignored = difference ?? (record.restart && !kept.restart && { keys: keysOf(record.restart.changes) });
  if (!ignored) return { record: withoutChurn(seen, before, kept), events: [], outcome: "unchanged" };
  const message = `${changedKeys(ignored.keys)} watchKeys and ignoreKeys leave nothing that calls for a restart.`;
  const lastChange = kept.restart
    ? kept.lastChange
    : { at: now, keys: storable(ignored.keys), outcome: "ChangeIgnored" };
  return {
    record: { ...kept, lastChange },
    events: [{ reason: "ChangeIgnored", message }],
    outcome: "ignored",
  };
}

/** Leader election rewrites an annotation every few seconds. For an object that names no Pods, only a sweep notes that. */
function withoutChurn({ request, policy }: Seen, before: ObjectRecord, record: ObjectRecord): ObjectRecord {
  const isNoted = policy.annotated || request.cause === "sweep" || record.restart !== undefined;
  return isNoted ? record : { ...record, resourceVersion: before.resourceVersion };
}

function isOvertakenUpdate({ request, config, now }: Seen, { adopted }: ObjectRecord): boolean {
  if (!adopted || request.cause !== "update" || now - adopted.at > DOUBT || config.annotatedLast)
    return false;
  return !isOlderVersion(adopted.resourceVersion, request.resourceVersion ?? config.resourceVersion);
}

/** A change seen while the annotations were invalid may turn out, once they are mended, to be of ignored keys. */
function dropIgnored(record: ObjectRecord, filter: KeyFilter): ObjectRecord {
  if (!record.restart) return record;
  const changes = record.restart.changes.filter(
    ({ cutoff, keys }) => cutoff ?? keys?.some((key) => isKeyWatched(key, filter)) ?? true,
  );
  return { ...record, restart: changes.length > 0 ? { ...record.restart, changes } : undefined };
}

/** Pods that started while an optional object was missing lack its content. */
function oweAppearance(seen: Seen, record: ObjectRecord, missingSince: number): ObjectRecord {
  if (!seen.policy.restartConsumers && !seen.rules.workloadAnnotations) return record;
  return withChange(seen, record, { missingSince });
}

function owe(seen: Seen, record: ObjectRecord, change: Pick<Change, "keys">): Finding {
  const lastChange = { at: seen.now, keys: change.keys };
  return {
    record: { ...withChange(seen, record, change), adopted: undefined, lastChange },
    events: [],
    outcome: "changed",
  };
}

function withChange(
  { config, now }: Seen,
  record: ObjectRecord,
  change: Pick<Change, "keys" | "missingSince">,
): ObjectRecord {
  const pending = record.restart;
  const restart = {
    ...pending,
    changes: addChange(pending?.changes ?? [], { id: config.resourceVersion, ...change }),
    state: "delayed",
    firstEditAt: pending?.state === "delayed" ? pending.firstEditAt : now,
    lastEditAt: now,
    startedAt: undefined,
    progressAt: now,
    total: 0,
    remaining: 0,
    unavailable: undefined,
    firstCutoff: pending?.firstCutoff ?? pending?.changes[0]?.cutoff,
    workloads: pending?.workloads ?? [],
    blockers: [],
    reported: [],
  };
  return { ...record, restart };
}

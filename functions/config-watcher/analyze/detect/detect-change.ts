import { MINUTE, SECOND } from "../../../platform/duration.ts";
import { isOlderVersion } from "../../../platform/kubernetes/resource-version.ts";
import type { Config, Hint, Rules } from "../../model.ts";
import type { Install } from "../../state/install-record.ts";
import type { Change, ObjectRecord, StoredRecord } from "../../state/object-record.ts";
import { type Policy, readPolicy } from "../annotations.ts";
import { changedKeys, type Notice } from "../events.ts";
import { isWatched } from "../scope.ts";
import { addChange, keysOf, storable } from "./changes.ts";
import { compare, fingerprintOf } from "./fingerprint.ts";
import { isKeyWatched, type KeyFilter } from "./globs.ts";

/** What is known of one object before its Pods are looked at. */
export interface Observed {
  hint: Hint;
  stored: StoredRecord;
  install: Install;
  /** Undefined if the object is gone. */
  config: Config | undefined;
}

export interface Detection extends Observed {
  policy: Policy;
  /** The record as it should be now. Undefined to write none. */
  record: ObjectRecord | undefined;
  notices: Notice[];
  outcome: "unwatched" | "adopted" | "unchanged" | "ignored" | "changed";
}

type Step = Pick<Detection, "record" | "notices" | "outcome">;

/** How long an update may trail the adoption that overtook it. */
const DOUBT = 15 * MINUTE;

/** Compares an object with its record, and notes in the record whether a restart is owed. */
export function detectChange(subject: Observed, rules: Rules, now: number): Detection {
  const { hint, stored, config } = subject;
  const policy = readPolicy(config?.annotations ?? {});
  const known = { ...subject, policy };
  if (stored.found === "newer") {
    const message = `Its record has version ${stored.version}, which this release cannot read, so nothing is restarted. Upgrade config-watcher, or delete the record's Lease to adopt the object afresh.`;
    return {
      ...known,
      record: undefined,
      notices: [{ reason: "RecordTooNew", message }],
      outcome: "unwatched",
    };
  }
  if (!config || !isWatched(hint.ref, config, rules)) {
    const adopts = config !== undefined && hint.cause === "adopt" && !stored.record?.restart;
    // The fingerprint stays as it was, so that a change made meanwhile is found if the object comes back.
    const record = adopts ? { ...stored.record, ...snapshot(hint, config, {}), goneAt: now } : stored.record;
    const outcome = adopts ? "adopted" : "unwatched";
    return { ...known, record: record && { ...record, goneAt: record.goneAt ?? now }, notices: [], outcome };
  }
  const seen: Sight = { ...known, config, rules, now, filter: policy.problems.length > 0 ? {} : policy };
  return { ...known, ...(stored.record ? seeAgain(seen, stored.record) : seeFirst(seen)) };
}

interface Sight extends Observed {
  config: Config;
  policy: Policy;
  filter: KeyFilter;
  rules: Rules;
  now: number;
}

function snapshot({ ref }: Hint, config: Config, filter: KeyFilter): ObjectRecord {
  return {
    version: 1,
    object: { kind: ref.kind, namespace: ref.namespace, name: ref.name, uid: config.uid },
    resourceVersion: config.resourceVersion,
    fingerprint: fingerprintOf(config.content, filter),
  };
}

function seeFirst(sight: Sight): Step {
  const { hint, config, policy, install, now } = sight;
  const record = snapshot(hint, config, sight.filter);
  if (sight.stored.found === "damaged") {
    const message =
      "Its record was damaged, so the object was adopted afresh. If a change was waiting, restart its Pods by hand.";
    return { record, notices: [{ reason: "RecordDamaged", message }], outcome: "adopted" };
  }
  if (hint.cause === "update" && !config.annotatedLast) return owe(sight, record, {});

  // If the event showed this very version, no update is still on its way.
  if (hint.resourceVersion !== config.resourceVersion)
    record.adopted = { resourceVersion: config.resourceVersion, at: now };
  const message = "Recorded the content as it stands. The next change to it restarts the Pods.";
  const notices: Notice[] =
    policy.annotated && policy.problems.length === 0 ? [{ reason: "Adopted", message }] : [];
  // An object older than the install did not appear on our watch, and installing restarts nothing.
  const createdSinceInstall = config.createdAt + SECOND > (install.firstSweepAt ?? Infinity);
  const appeared = hint.cause === "add" || (hint.cause === "sweep" && createdSinceInstall);
  return { record: appeared ? oweAppearance(sight, record, 0) : record, notices, outcome: "adopted" };
}

function seeAgain(sight: Sight, before: ObjectRecord): Step {
  const { hint, config, filter, now } = sight;
  const current = snapshot(hint, config, filter);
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
    return { record, notices: [{ reason: "FingerprintKeyChanged", message }], outcome: "adopted" };
  }
  if (isOvertakenUpdate(sight, before)) return owe(sight, record, {});

  const difference = compare(before.fingerprint, config.content, filter);
  if (difference && !difference.ignored) {
    return owe(sight, record, {
      keys: storable(difference.keys?.filter((key) => isKeyWatched(key, filter))),
    });
  }
  const wasMissing = before.object.uid !== config.uid && before.goneAt !== undefined;
  const kept = dropIgnored(wasMissing ? oweAppearance(sight, record, before.goneAt ?? 0) : record, filter);
  const ignored = difference ?? (record.restart && !kept.restart && { keys: keysOf(record.restart.changes) });
  if (!ignored) return { record: kept, notices: [], outcome: "unchanged" };
  const message = `${changedKeys(ignored.keys)} watchKeys and ignoreKeys leave nothing that calls for a restart.`;
  const lastChange = kept.restart
    ? kept.lastChange
    : { at: now, keys: storable(ignored.keys), outcome: "ChangeIgnored" };
  return {
    record: { ...kept, lastChange },
    notices: [{ reason: "ChangeIgnored", message }],
    outcome: "ignored",
  };
}

function isOvertakenUpdate({ hint, config, now }: Sight, { adopted }: ObjectRecord): boolean {
  if (!adopted || hint.cause !== "update" || now - adopted.at > DOUBT || config.annotatedLast) return false;
  return !isOlderVersion(adopted.resourceVersion, hint.resourceVersion ?? config.resourceVersion);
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
function oweAppearance(sight: Sight, record: ObjectRecord, missingSince: number): ObjectRecord {
  if (!sight.policy.restartConsumers && !sight.rules.workloadAnnotations) return record;
  return withChange(sight, record, { missingSince });
}

function owe(sight: Sight, record: ObjectRecord, change: Pick<Change, "keys">): Step {
  const lastChange = { at: sight.now, keys: change.keys };
  return {
    record: { ...withChange(sight, record, change), adopted: undefined, lastChange },
    notices: [],
    outcome: "changed",
  };
}

function withChange(
  { config, now }: Sight,
  record: ObjectRecord,
  change: Pick<Change, "keys" | "missingSince">,
): ObjectRecord {
  const owed = record.restart;
  const restart = {
    ...owed,
    changes: addChange(owed?.changes ?? [], { id: config.resourceVersion, ...change }),
    state: "delayed",
    firstEditAt: owed?.state === "delayed" ? owed.firstEditAt : now,
    lastEditAt: now,
    startedAt: undefined,
    progressAt: now,
    total: 0,
    remaining: 0,
    workloads: owed?.workloads.map((workload) => ({ ...workload, refusal: undefined })) ?? [],
    blockers: [],
    reported: [],
  };
  return { ...record, restart };
}

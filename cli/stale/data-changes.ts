import { baselineOf, type ObjectRecord } from "../../functions/config-watcher/api.ts";
import { SECOND } from "../../functions/platform/duration.ts";
import type { Metadata } from "../../functions/platform/kubernetes/resources.ts";
import { keyStamps } from "./key-stamps.ts";

// When an object's data changed. A record knows what changed, but only when it was noticed. `managedFields` knows when
// something was written, but not what.

export interface DataHistory {
  createdAt: number;
  /** From `keyStamps`, with every key that the object is known to have. */
  stamps: ReadonlyMap<string, number>;
  /** Only one that describes the present content. */
  record: ObjectRecord | undefined;
}

export interface DataChange {
  /** Milliseconds. A time from the API server is rounded down to the second. */
  at: number;
  source: "record" | "managedFields";
  /** Whether the data is sure to differ from what was there at the time asked about. */
  certain: boolean;
  /** Undefined unless a record names them. */
  keys: string[] | undefined;
}

/** A record's history has nine changes before the last, each with eight keys at most. */
const [MAX_CHANGES, MAX_KEYS] = [10, 8];

/** How long the function usually takes, at most, to notice a write. */
const NOTICED_WITHIN = 5 * SECOND;

/**
 * When the object's data last changed, or else when it was created, in milliseconds. A Pod from that same second may
 * be on either side. A record that has not seen this version of the object is passed over.
 */
export function lastDataChange(metadata: Metadata, record?: ObjectRecord): number {
  const createdAt = Date.parse(metadata.creationTimestamp);
  const current = record && describesVersion(record, metadata) ? record : undefined;
  const history = { createdAt, stamps: keyStamps(metadata), record: current };
  return changeSince(history, undefined, -Infinity)?.at ?? createdAt;
}

export function describesVersion(
  { object, resourceVersion }: ObjectRecord,
  metadata: Pick<Metadata, "uid" | "resourceVersion">,
): boolean {
  return object.uid === metadata.uid && resourceVersion === metadata.resourceVersion;
}

/** The newest change to these keys, or to any, that whoever read them at `readAt` has missed. */
export function changeSince(
  history: DataHistory,
  keys: string[] | undefined,
  readAt: number,
): DataChange | undefined {
  const recorded = recordedSince(history, keys, readAt);
  if (recorded) return recorded;
  const watchedFrom = accountsFrom(history, readAt);
  const times = stampsOf(history, keys).filter((at) => isAfter(at, readAt) && at < watchedFrom);
  return times.length > 0
    ? { at: latest(times), source: "managedFields", certain: false, keys: undefined }
    : undefined;
}

/** A container's stamp is rounded down, so one that started at 12:00:00 is only sure to have read before 12:00:01. */
export function isAfter(changedAt: number, readAt: number): boolean {
  return readAt + SECOND <= changedAt;
}

function recordedSince(
  history: DataHistory,
  read: string[] | undefined,
  readAt: number,
): DataChange | undefined {
  const { record } = history;
  const changes = changesOf(record);
  const missed = changes.flatMap((change, index) => {
    const isLast = index === changes.length - 1;
    const keys = change.keys?.filter((key) => read?.includes(key) ?? true);
    const mayBeCut = !isLast && change.keys?.length === MAX_KEYS;
    if (keys?.length === 0 && !mayBeCut) return [];
    const named = keys?.length ? keys : undefined;
    // The key's own stamp has the time of the write, unless the key is gone or its manager has written again.
    const written = stampsOf(history, named ?? read).filter((at) => at <= change.at);
    const at = named && written.length > 0 ? latest(written) : change.at;
    // Otherwise the write came at some time after the old content was last seen.
    const seenBefore = Math.max(changes[index - 1]?.at ?? 0, record?.restart?.before?.seenAt ?? 0);
    const notBefore = written.length > 0 ? at : Math.min(seenBefore, at);
    return isAfter(at, readAt) ? { at, keys: named, isSure: isAfter(notBefore, readAt) } : [];
  });
  if (missed.length === 0) return undefined;

  // A key that has changed twice may have its old value back.
  const timesChanged = (key: string): number =>
    missed.filter(({ keys }) => keys?.includes(key) ?? true).length;
  const certain = missed.some(({ keys, isSure }) => isSure && keys?.some((key) => timesChanged(key) === 1));
  const keys = missed.every((each) => each.keys)
    ? [...new Set(missed.flatMap((each) => each.keys ?? []))].sort()
    : undefined;
  return { at: latest(missed.map(({ at }) => at)), source: "record", certain, keys };
}

/** A write from this time on that the record does not list has changed no data. */
function accountsFrom(history: DataHistory, readAt: number): number {
  const { record } = history;
  const changes = changesOf(record);
  const [oldest] = changes;
  // Until its first change, a record's baseline dates from its adoption. A write in that second may have come first.
  if (!oldest) return ((record && baselineOf(record))?.cutoff.at ?? Infinity) + 1;
  // A full history may have dropped a change that came after `readAt`.
  if (changes.length >= MAX_CHANGES && readAt < oldest.at) return Infinity;
  const written = stampsOf(history, oldest.keys ?? []).filter((at) => at <= oldest.at);
  return Math.min(oldest.at - NOTICED_WITHIN, written.length > 0 ? latest(written) : Infinity);
}

/** Oldest first. */
export function changesOf(record: ObjectRecord | undefined): NonNullable<ObjectRecord["history"]> {
  return record?.lastChange ? [...(record.history ?? []), record.lastChange] : [];
}

function stampsOf({ stamps }: DataHistory, keys: string[] | undefined): number[] {
  return keys ? keys.flatMap((key) => stamps.get(key) ?? []) : [...stamps.values()];
}

/** An object may have more keys than a call may have arguments. */
function latest(times: number[]): number {
  return times.reduce((a, b) => Math.max(a, b));
}

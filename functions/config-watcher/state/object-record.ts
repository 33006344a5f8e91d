import * as v from "valibot";
import { isRecord, parseJson } from "../../platform/json.ts";
import { OBJECT_KIND_NAMES } from "../model.ts";

// Loose objects keep the fields that a later release adds, so that rolling back loses nothing.
// Times are milliseconds since 1970.

const keys = v.optional(v.array(v.string()));

const fingerprint = v.looseObject({
  /** SHA-256 of the keys' hashes in hex, joined in the order of their keys. */
  digest: v.pipe(v.string(), v.length(64)),
  /** Each key with the start of its hash, if that fits. Otherwise `watched` is the digest of the watched keys alone. */
  keys: v.optional(v.array(v.tuple([v.string(), v.string()]))),
  watched: v.optional(v.string()),
  /** For a Secret, which HMAC key was used. */
  keyId: v.optional(v.string()),
});

/** Pods created before `at` are stale, and so are the `uids` of that second. */
export const cutoff = v.looseObject({
  at: v.number(),
  uids: v.optional(v.array(v.string())),
  /** With too many UIDs to keep, the whole second is stale, and evictions wait until it is over. */
  holdUntil: v.optional(v.number()),
  /** Identifies the selector, if one narrowed the list. */
  targets: v.optional(v.string()),
});

/** One content, with the Pods that were born on it and the last time that it was seen. */
const baseline = v.looseObject({ digest: v.string(), cutoff, seenAt: v.number() });

const change = v.looseObject({
  /** The object's version. */
  id: v.string(),
  keys,
  /** The object has appeared. */
  missingSince: v.optional(v.number()),
  /** The object was deleted. */
  deleted: v.optional(v.boolean()),
  /** Keys that changed with those, and do not count. */
  ignored: keys,
  /** A restart was asked for, so no reload will do. With `olderThan` that is all there is to it, and only for older Pods. */
  asked: v.optional(v.boolean()),
  olderThan: v.optional(v.number()),
  /** It has reached every workload, and is kept for the recheck. */
  done: v.optional(v.boolean()),
  /** It has brought this content back. */
  spares: v.optional(baseline),
  cutoff: v.optional(cutoff),
});

/** The part of a restart that replaces no Pod: how many Pods it reloads, and how many Jobs it runs. */
export const tally = { reloaded: v.optional(v.number()), jobs: v.optional(v.number()) };

/** `refusal`, which an earlier release adds, is kept but not read. */
const listedWorkload = v.looseObject({
  apiVersion: v.string(),
  kind: v.string(),
  name: v.string(),
  uid: v.string(),
  rolledFor: v.optional(v.string()),
  inPlace: v.optional(v.boolean()),
});

const restart = v.looseObject({
  /** Set when it first comes to a workload, and kept through further edits. Workloads' statuses refer to it. */
  id: v.optional(v.string()),
  changes: v.pipe(v.array(change), v.minLength(1)),
  /** Of the first change, once another has followed. */
  firstCutoff: v.optional(cutoff),
  /** What to list the Pods by, for as long as the object has the version `of`. */
  pods: v.optional(v.looseObject({ selector: v.string(), of: v.string() })),
  /** The content before the first change. */
  before: v.optional(baseline),
  /** An immutable object was recreated. */
  recreated: v.optional(v.boolean()),
  state: v.string(),
  /** More workloads are failing than `maxFailures` allows. */
  halted: v.optional(v.boolean()),
  /** It halted on earlier content, and the newest is not proven yet. */
  wasHalted: v.optional(v.boolean()),
  /** It waits for another namespace's copy of this content, by the id of their shared record. */
  waitsFor: v.optional(v.string()),
  /** It has completed once, and is open again for its recheck. */
  reopened: v.optional(v.boolean()),
  /** When a replacement first failed on the newest content. */
  failingSince: v.optional(v.number()),
  /** It may have detached Pods, and when it last put them back after a stall. */
  surging: v.optional(v.boolean()),
  gaveUpAt: v.optional(v.number()),
  firstEditAt: v.number(),
  lastEditAt: v.number(),
  startedAt: v.optional(v.number()),
  progressAt: v.number(),
  /** Stale Pods at the start, and now. */
  total: v.number(),
  remaining: v.number(),
  ...tally,
  /** Replacements that are not available yet, and workloads that are blocked. */
  unavailable: v.optional(v.number()),
  blocked: v.optional(v.number()),
  /** Some of the unfinished workloads, for the sake of a rollback. Their Leases tell of them all. */
  workloads: v.array(listedWorkload),
  /** What `status` shows, and hashes of the Events that have been written. */
  blockers: v.array(v.looseObject({ reason: v.string(), message: v.string() })),
  reported: v.array(v.string()),
  /** The lock. */
  claim: v.optional(v.looseObject({ holder: v.string(), until: v.number() })),
});

export const pastChange = v.looseObject({
  at: v.number(),
  keys,
  outcome: v.optional(v.string()),
  ...tally,
  /** Beside those, how many Pods it replaced. */
  replaced: v.optional(v.number()),
  resourceVersion: v.optional(v.string()),
  /** The field managers that wrote the keys. */
  manager: v.optional(v.string()),
  cancelledBy: v.optional(v.string()),
  cancelledAt: v.optional(v.number()),
});

const objectRecord = v.looseObject({
  version: v.literal(1),
  object: v.looseObject({
    kind: v.picklist(OBJECT_KIND_NAMES),
    namespace: v.string(),
    name: v.string(),
    uid: v.string(),
  }),
  resourceVersion: v.string(),
  fingerprint,
  /** Kept while an update from before the adoption may still be on its way. */
  adopted: v.optional(v.looseObject({ resourceVersion: v.string(), at: v.number() })),
  baseline: v.optional(baseline),
  immutable: v.optional(v.boolean()),
  /** It was immutable, and has been recreated. Without `nodes`, any node may still hold the old copy. */
  oldCopy: v.optional(v.looseObject({ nodes: v.optional(v.array(v.string())) })),
  /** With `restartOnDelete`, our annotations, which would be gone when they are needed. */
  onDelete: v.optional(v.record(v.string(), v.string())),
  /** When it was found gone or unwatched. */
  goneAt: v.optional(v.number()),
  /** The UID that it had when it was last seen unwatched. */
  unwatchedAs: v.optional(v.string()),
  /** Short hashes of the latest requests that it has carried. */
  requests: v.optional(v.array(v.string())),
  lastChange: v.optional(pastChange),
  /** The changes before the last, oldest first. */
  history: v.optional(v.array(pastChange)),
  restart: v.optional(restart),
  /** A restart that has completed, until a sweep has looked at its Pods once more. */
  recheck: v.optional(v.looseObject({ at: v.number(), restart })),
});

export type Fingerprint = v.InferOutput<typeof fingerprint>;
export type Cutoff = v.InferOutput<typeof cutoff>;
export type Baseline = v.InferOutput<typeof baseline>;
export type PastChange = v.InferOutput<typeof pastChange>;
export type Change = v.InferOutput<typeof change>;
export type Tally = { reloaded?: number | undefined; jobs?: number | undefined };
export type Restart = v.InferOutput<typeof restart>;
export type ObjectRecord = v.InferOutput<typeof objectRecord>;

export const FOLLOWED = ["delayed", "queued", "restarting", "blocked"] as const;
/** These get one reconcile each sweep. `held` means that nothing can be done until someone acts. */
const RESTING = ["stalled", "paused", "held"] as const;
export type State = (typeof FOLLOWED)[number] | (typeof RESTING)[number];

export function stateOf({ state }: Restart): State {
  return [...FOLLOWED, ...RESTING].find((each) => each === state) ?? "restarting";
}

export function isFollowed(restart: Restart): boolean {
  return FOLLOWED.some((each) => each === stateOf(restart));
}

export type StoredRecord =
  | { found: "record"; record: ObjectRecord }
  | { found: "nothing" | "damaged"; record?: undefined }
  | { found: "newer"; version: number; record?: undefined };

export function parseRecord(text: string | undefined): StoredRecord {
  if (text === undefined) return { found: "nothing" };
  const document = parseJson(text);
  if (v.is(objectRecord, document)) return { found: "record", record: document };
  const version = isRecord(document) ? document.version : undefined;
  return typeof version === "number" && version !== 1 ? { found: "newer", version } : { found: "damaged" };
}

/** The record with some fields of its restart replaced, if it has one. */
export function amend(record: ObjectRecord, fields: (restart: Restart) => Partial<Restart>): ObjectRecord {
  return record.restart ? { ...record, restart: { ...record.restart, ...fields(record.restart) } } : record;
}

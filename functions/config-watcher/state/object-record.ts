import * as v from "valibot";
import { isRecord, parseJson } from "../../platform/json.ts";
import { mergeChanges } from "../analyze/detect/changes.ts";

// Loose objects keep the fields that a later release adds, so that rolling back loses nothing.
// Times are milliseconds since 1970. docs/records.md describes each field.

export const MAX_RECORD_BYTES = 16 * 1024;

const keys = v.optional(v.array(v.string()));

const fingerprint = v.looseObject({
  digest: v.pipe(v.string(), v.length(64)),
  keys: v.optional(v.array(v.tuple([v.string(), v.string()]))),
  watched: v.optional(v.string()),
  keyId: v.optional(v.string()),
});

const cutoff = v.looseObject({
  at: v.number(),
  uids: v.optional(v.array(v.string())),
  holdUntil: v.optional(v.number()),
  targets: v.optional(v.string()),
});

const change = v.looseObject({
  id: v.string(),
  keys,
  missingSince: v.optional(v.number()),
  cutoff: v.optional(cutoff),
});

const refusal = v.looseObject({
  reason: v.string(),
  message: v.string(),
  attempts: v.number(),
  retryAt: v.number(),
  ready: v.number(),
  podUnready: v.boolean(),
});

const tracked = v.looseObject({
  apiVersion: v.string(),
  kind: v.string(),
  name: v.string(),
  uid: v.string(),
  rolledFor: v.optional(v.string()),
  refusal: v.optional(refusal),
});

const restart = v.looseObject({
  changes: v.pipe(v.array(change), v.minLength(1)),
  state: v.string(),
  firstEditAt: v.number(),
  lastEditAt: v.number(),
  startedAt: v.optional(v.number()),
  progressAt: v.number(),
  total: v.number(),
  remaining: v.number(),
  workloads: v.array(tracked),
  blockers: v.array(v.looseObject({ reason: v.string(), message: v.string() })),
  reported: v.array(v.string()),
  claim: v.optional(v.looseObject({ holder: v.string(), until: v.number() })),
});

const objectRecord = v.looseObject({
  version: v.literal(1),
  object: v.looseObject({
    kind: v.picklist(["ConfigMap", "Secret"]),
    namespace: v.string(),
    name: v.string(),
    uid: v.string(),
  }),
  resourceVersion: v.string(),
  fingerprint,
  adopted: v.optional(v.looseObject({ resourceVersion: v.string(), at: v.number() })),
  goneAt: v.optional(v.number()),
  lastChange: v.optional(v.looseObject({ at: v.number(), keys, outcome: v.optional(v.string()) })),
  restart: v.optional(restart),
});

export type Fingerprint = v.InferOutput<typeof fingerprint>;
export type Cutoff = v.InferOutput<typeof cutoff>;
export type Change = v.InferOutput<typeof change>;
export type Refusal = v.InferOutput<typeof refusal>;
export type Tracked = v.InferOutput<typeof tracked>;
export type Restart = v.InferOutput<typeof restart>;
export type ObjectRecord = v.InferOutput<typeof objectRecord>;

/**
 * The values of `restart.state`. The first three are followed closely; the rest get one look each sweep.
 * `held` means that nothing can be done until someone acts.
 */
export type State = "delayed" | "restarting" | "blocked" | "stalled" | "paused" | "held";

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

/** Each step gives up detail, the least useful first. None makes a stale Pod look fresh. */
const ECONOMIES: ((record: ObjectRecord) => ObjectRecord)[] = [
  (record) => amend(record, ({ blockers }) => ({ blockers: blockers.slice(0, 1) })),
  (record) => ({ ...record, lastChange: record.lastChange && { ...record.lastChange, keys: undefined } }),
  (record) => amend(record, ({ workloads }) => ({ workloads: workloads.slice(0, 20) })),
  (record) => amend(record, ({ changes }) => ({ changes: [changes.reduce(mergeChanges)] })),
  (record) => amend(record, ({ workloads }) => ({ workloads: workloads.slice(0, 3) })),
  (record) => ({ ...record, fingerprint: { ...record.fingerprint, keys: undefined } }),
];

export function formatRecord(record: ObjectRecord): string {
  let text = JSON.stringify(record);
  for (const economize of ECONOMIES) {
    if (Buffer.byteLength(text) <= MAX_RECORD_BYTES) break;
    record = economize(record);
    text = JSON.stringify(record);
  }
  return text;
}

/** The record with some fields of its restart replaced, if it has one. */
export function amend(record: ObjectRecord, fields: (restart: Restart) => Partial<Restart>): ObjectRecord {
  return record.restart ? { ...record, restart: { ...record.restart, ...fields(record.restart) } } : record;
}

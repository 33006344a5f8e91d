import * as v from "valibot";

// What release 69d4908 demands of each Lease. It takes a record that fails for damaged, and loses the change.
// These are pinned: they must not follow the schemas in functions/.

const [text, number] = [v.string(), v.number()];
const [maybeText, maybeNumber, maybeTexts] = [
  v.optional(text),
  v.optional(number),
  v.optional(v.array(text)),
];
const maybe = (entries: v.ObjectEntries) => v.optional(v.object(entries));

const change = v.object({
  id: text,
  keys: maybeTexts,
  missingSince: maybeNumber,
  cutoff: maybe({ at: number, uids: maybeTexts, holdUntil: maybeNumber, targets: maybeText }),
});

const workload = v.object({
  apiVersion: text,
  kind: text,
  name: text,
  uid: text,
  rolledFor: maybeText,
  refusal: maybe({
    reason: text,
    message: text,
    attempts: number,
    retryAt: number,
    ready: number,
    podUnready: v.boolean(),
  }),
});

/** By the value of the label `k8spatterns.io/lease`. */
export const RELEASE_SCHEMAS = {
  record: v.object({
    version: v.literal(1),
    object: v.object({ kind: v.picklist(["ConfigMap", "Secret"]), namespace: text, name: text, uid: text }),
    resourceVersion: text,
    fingerprint: v.object({
      digest: v.pipe(text, v.length(64)),
      keys: v.optional(v.array(v.tuple([text, text]))),
      watched: maybeText,
      keyId: maybeText,
    }),
    adopted: maybe({ resourceVersion: text, at: number }),
    goneAt: maybeNumber,
    lastChange: maybe({ at: number, keys: maybeTexts, outcome: maybeText }),
    restart: maybe({
      changes: v.pipe(v.array(change), v.minLength(1)),
      state: text,
      firstEditAt: number,
      lastEditAt: number,
      startedAt: maybeNumber,
      progressAt: number,
      total: number,
      remaining: number,
      workloads: v.array(workload),
      blockers: v.array(v.object({ reason: text, message: text })),
      reported: v.array(text),
      claim: maybe({ holder: text, until: number }),
    }),
  }),
  wave: v.object({
    version: v.literal(1),
    workload: text,
    at: number,
    resourceVersion: text,
    claims: v.record(text, number),
    desired: maybeNumber,
  }),
  install: v.object({
    version: number,
    pausedAt: maybeNumber,
    firstSweepAt: maybeNumber,
    cursor: maybe({ source: text, token: maybeText, after: text }),
    lastSweep: maybe({ finishedAt: number, failures: number, problem: maybeText }),
    selfCall: maybe({ at: number, problem: maybeText }),
  }),
};

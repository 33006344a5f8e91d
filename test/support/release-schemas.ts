import * as v from "valibot";

// What each release demands of each Lease. It takes a record that fails for damaged, and loses the change.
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

const OF_69D4908 = {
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

const maybeFlag = v.optional(v.boolean());
const times = v.record(text, number);
const kind = v.picklist(["ConfigMap", "Secret"]);
const owner = { apiVersion: text, kind: text, name: text, uid: text };
const blockers = v.array(v.object({ reason: text, message: text }));
const cutoff = v.object({ at: number, uids: maybeTexts, holdUntil: maybeNumber, targets: maybeText });
const maybeBaseline = maybe({ digest: text, cutoff, seenAt: number });
const pause = v.object({ at: number, by: maybeText, reason: maybeText, until: maybeNumber });

const pastChange = v.object({
  at: number,
  keys: maybeTexts,
  outcome: maybeText,
  resourceVersion: maybeText,
  manager: maybeText,
  cancelledBy: maybeText,
  cancelledAt: maybeNumber,
});

const workloadStatus = v.object({
  restart: text,
  change: maybeText,
  startedAt: maybeNumber,
  finishedAt: maybeNumber,
  availableBefore: maybeNumber,
  shortSince: maybeNumber,
  wasUnhealthy: maybeFlag,
  standIn: maybeFlag,
  provenFor: maybeText,
  failedFor: maybeText,
  halted: maybeFlag,
  noSurge: maybe({ cause: text, message: text, at: number }),
  rolledFor: maybeText,
  backoff: maybe({
    verb: text,
    strategy: text,
    reason: text,
    message: text,
    since: number,
    attempts: number,
    triedAt: number,
    retryAt: number,
    ready: number,
    podUnready: v.boolean(),
    probed: maybeFlag,
  }),
  blockers: v.optional(blockers),
  reported: maybeTexts,
});

const OF_8CDA5C6 = {
  record: v.object({
    ...OF_69D4908.record.entries,
    baseline: maybeBaseline,
    immutable: maybeFlag,
    onDelete: v.optional(v.record(text, text)),
    lastChange: v.optional(pastChange),
    history: v.optional(v.array(pastChange)),
    restart: maybe({
      ...OF_69D4908.record.entries.restart.wrapped.entries,
      id: maybeText,
      changes: v.pipe(
        v.array(v.object({ ...change.entries, deleted: maybeFlag, spares: maybeBaseline })),
        v.minLength(1),
      ),
      firstCutoff: v.optional(cutoff),
      pods: maybe({ selector: text, of: text }),
      before: maybeBaseline,
      recreated: maybeFlag,
      halted: maybeFlag,
      failingSince: maybeNumber,
      surging: maybeFlag,
      gaveUpAt: maybeNumber,
      unavailable: maybeNumber,
      blocked: maybeNumber,
      workloads: v.array(v.object({ ...owner, rolledFor: maybeText })),
    }),
  }),
  wave: v.object({
    ...OF_69D4908.wave.entries,
    detaching: v.optional(times),
    owner: maybe(owner),
    restarts: v.optional(v.record(text, workloadStatus)),
    starts: v.optional(v.array(number)),
    keepUntil: maybeNumber,
  }),
  install: v.object({
    ...OF_69D4908.install.entries,
    pause: v.optional(pause),
    pausedNamespaces: v.optional(v.record(text, pause)),
    cursor: maybe({ source: text, token: maybeText, after: text, failures: maybeNumber, problem: maybeText }),
    lastSweep: maybe({ finishedAt: number, cleanSince: maybeNumber, failures: number, problem: maybeText }),
  }),
  slots: v.object({ version: v.literal(1), slots: v.record(text, times), waiters: times }),
  "k8spatterns.io/status": v.object({
    resourceVersion: text,
    state: text,
    lastChange: v.optional(pastChange),
    progress: maybe({ replaced: number, total: number }),
    blockers: maybeTexts,
    workloads: maybeTexts,
    period: maybeNumber,
  }),
  "k8spatterns.io/cause": v.object({
    object: v.object({ kind, name: text }),
    change: v.optional(pastChange),
    startedAt: maybeNumber,
    finishedAt: maybeNumber,
  }),
};

/** For each release, by the value of the label `k8spatterns.io/lease`, or by the name of an Event's annotation. */
export const RELEASE_SCHEMAS = { "69d4908": OF_69D4908, "8cda5c6": OF_8CDA5C6 };

/** What the release would refuse in these documents. */
export function unreadableTo(release: string, documents: { role: string; record: unknown }[]): string[] {
  return documents.flatMap(({ role, record }) => {
    const schema = RELEASE_SCHEMAS[release][role];
    if (!schema) return [`${role}: unknown to ${release}`];
    const { issues = [] } = v.safeParse(schema, record);
    return issues.map((issue) => `${role} ${v.getDotPath(issue)}: ${issue.message}`);
  });
}

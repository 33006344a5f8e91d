import * as v from "valibot";
import { parseJson } from "../../platform/json.ts";
import { keyOf } from "../../platform/kubernetes/resources.ts";
import { type ObjectRef, refOfKey } from "../model.ts";
import { cutoff, tally } from "./object-record.ts";

const backoff = v.looseObject({
  /** What was refused, and under which strategy. */
  verb: v.string(),
  strategy: v.string(),
  reason: v.string(),
  message: v.string(),
  /** Of the first refusal in this run of them. */
  since: v.number(),
  attempts: v.number(),
  triedAt: v.number(),
  retryAt: v.number(),
  /** The Ready Pods that there were. */
  ready: v.number(),
  podUnready: v.boolean(),
  /** A dry run has since been let through. */
  probed: v.optional(v.boolean()),
});

/** What a strategy has met. It counts until the next edit. */
const obstacle = v.looseObject({ cause: v.string(), message: v.string(), at: v.number() });

/** One pass over a workload's Pods, for a change or for its recheck. Pods are named by their short UIDs. */
const reloadRound = v.looseObject({
  id: v.string(),
  /** The Pod that goes first, and whether it was Ready then. */
  first: v.optional(v.looseObject({ pod: v.string(), at: v.number(), wasReady: v.boolean() })),
  /** That Pod has stayed Ready, so the rest may follow. */
  passed: v.optional(v.boolean()),
  /** When each Pod's app accepted the call. An entry goes once its Pod has been annotated, but for the first. */
  accepted: v.record(v.string(), v.number()),
  refused: v.optional(
    v.looseObject({
      pod: v.string(),
      message: v.string(),
      at: v.number(),
      times: v.number(),
      inputs: v.string(),
    }),
  ),
});

/** The latest Job that any object's change has started from a CronJob or a Job. */
const run = v.looseObject({
  name: v.string(),
  /** When it was last about to be created. */
  at: v.number(),
  /** The `resourceVersion` of each object that it reads, by key. It serves all changes up to those. */
  versions: v.record(v.string(), v.string()),
  /** How many changes in a row, its own included, were made while a Job of ours ran. */
  streak: v.number(),
  created: v.optional(v.boolean()),
  /** With the Job's `resourceVersion` at its end, or the reason for its failure. */
  outcome: v.optional(v.string()),
  endVersion: v.optional(v.string()),
  reason: v.optional(v.string()),
});

const workloadStatus = v.looseObject({
  /** The `id` of the object's restart. A status of any other restart is a leftover. */
  restart: v.string(),
  /** The newest change that it has begun for, and when. Unset until a Pod has been acted on. */
  change: v.optional(v.string()),
  startedAt: v.optional(v.number()),
  finishedAt: v.optional(v.number()),
  /** Its available Pods when it began, for `restartOrder`. */
  availableBefore: v.optional(v.number()),
  /** Since when its controller has lacked a Pod, with nothing to wait for. */
  shortSince: v.optional(v.number()),
  /** The last time that a change was tried on it, also if that reached only broken Pods behind a gate. */
  tried: v.optional(
    v.looseObject({
      change: v.string(),
      at: v.number(),
      /** A hash of all else that its new Pods depend on: its template, and the other objects that it reads. */
      inputs: v.string(),
      /** Set during a retry. It replaces the failing Pods that are older. */
      retry: v.optional(cutoff),
    }),
  ),
  /** The change for which it has given up the canary's place. It does so once. */
  gaveWayFor: v.optional(v.string()),
  /** When a Pod that had never been available was last replaced. Later ones are left to finish starting. */
  hurried: v.optional(cutoff),
  /** It was unhealthy when it was tried, so its failures halt no healthy workload. `standIn` is read as the same. */
  wasUnhealthy: v.optional(v.boolean()),
  standIn: v.optional(v.boolean()),
  /** The change for which a replacement has become available, and the one for which replacements have failed. */
  provenFor: v.optional(v.string()),
  failedFor: v.optional(v.string()),
  /** The object's halt covers it. Other objects check that against the object's record. */
  halted: v.optional(v.boolean()),
  /** With `halted`: its template referred to the object, so the hold ends when it no longer does. */
  reads: v.optional(v.boolean()),
  /** The cause is `forbidden`, `denied` or `noRoom`. */
  noSurge: v.optional(obstacle),
  /** A budget refused. The cause is `ready` if all of its Pods were, and `unready` if the refused one was not. */
  noEvict: v.optional(obstacle),
  /** The cause is `forbidden`, or `undone` if something has taken the patch back. */
  noRollout: v.optional(obstacle),
  /** The cause is `forbidden`. */
  noReload: v.optional(obstacle),
  round: v.optional(reloadRound),
  /** Once it has been reloaded: what `tried.inputs` would be then. Its recheck is dropped if they differ. */
  reloadedOn: v.optional(v.string()),
  run: v.optional(run),
  ...tally,
  /** The change that its template was patched for. */
  rolledFor: v.optional(v.string()),
  /** What our annotation in its template held before this restart, for a revert. Empty if there was none. */
  markedBefore: v.optional(v.string()),
  /** The last refused write. It is stored only along with another, so being out of date can cost an early retry. */
  backoff: v.optional(backoff),
  blockers: v.optional(v.array(v.looseObject({ reason: v.string(), message: v.string() }))),
  /** Short hashes of the Events that have been written, and still hold. */
  reported: v.optional(v.array(v.string())),
});

const record = v.looseObject({
  version: v.literal(1),
  /** For whoever reads the Lease. */
  workload: v.string(),
  /** When Pods were last claimed, or a restart last began. */
  at: v.number(),
  /** Of the Pod list that the claims were made on. */
  resourceVersion: v.string(),
  /** When each Pod was claimed, by its short UID. */
  claims: v.record(v.string(), v.number()),
  /** The same, for the Pods that are about to be detached. */
  detaching: v.optional(v.record(v.string(), v.number())),
  /** For a controller of unknown kind. */
  desired: v.optional(v.number()),
  owner: v.optional(
    v.looseObject({ apiVersion: v.string(), kind: v.string(), name: v.string(), uid: v.string() }),
  ),
  /** By the key of the object, since objects share workloads. */
  restarts: v.optional(v.record(v.string(), workloadStatus)),
  /** When its latest restarts began, oldest first. */
  starts: v.optional(v.array(v.number())),
  /** The end of its `restartInterval`, which the Lease has to outlast. */
  keepUntil: v.optional(v.number()),
});

/** All that is kept about one workload: the Pods that are about to go, and how far each object's restart has got. */
export type WorkloadRecord = v.InferOutput<typeof record>;
export type WorkloadStatus = v.InferOutput<typeof workloadStatus>;
export type Obstacles = Pick<WorkloadStatus, "noSurge" | "noEvict" | "noRollout" | "noReload">;
export type ReloadRound = v.InferOutput<typeof reloadRound>;
export type Run = v.InferOutput<typeof run>;
export type Backoff = v.InferOutput<typeof backoff>;

/** One that cannot be read is written over. Its claims lapse within a minute, and its Pods show what is stale. */
export function parseWorkloadRecord(text: string | undefined): WorkloadRecord | undefined {
  const document = text === undefined ? undefined : parseJson(text);
  return v.is(record, document) ? document : undefined;
}

/** Undefined unless the workload has a part in that very restart. */
export function statusIn(
  record: WorkloadRecord | undefined,
  ref: ObjectRef,
  restart: string | undefined,
): WorkloadStatus | undefined {
  const status = record?.restarts?.[keyOf(ref)];
  return status?.restart === restart ? status : undefined;
}

export function withStatus(record: WorkloadRecord, ref: ObjectRef, status: WorkloadStatus): WorkloadRecord {
  return { ...record, restarts: { ...record.restarts, [keyOf(ref)]: status } };
}

/** The unfinished statuses of the namespace's objects, but for one that is named. Some may be leftovers. */
export function othersIn(
  record: WorkloadRecord | undefined,
  own: ObjectRef | Pick<ObjectRef, "namespace">,
): [ObjectRef, WorkloadStatus][] {
  return Object.entries(record?.restarts ?? {}).flatMap(([key, status]) => {
    const ref = refOfKey(key);
    const isOther = ref?.namespace === own.namespace && !("name" in own && key === keyOf(own));
    return isOther && status.finishedAt === undefined ? [[ref, status]] : [];
  });
}

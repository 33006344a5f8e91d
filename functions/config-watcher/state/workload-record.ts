import * as v from "valibot";
import { keyOf } from "../../platform/kubernetes/resources.ts";
import { type ObjectRef, refOfKey } from "../model.ts";
import { blocker, cutoff, FORMAT, type Version, work } from "./object-record.ts";

/** The last write that was refused. */
export const backoff = v.object({
  verb: v.string(),
  strategy: v.string(),
  reason: v.string(),
  message: v.string(),
  /** The first and the latest refusal in this run of them. The next try follows from the two. */
  since: v.number(),
  triedAt: v.number(),
  /** The Ready Pods that there were. */
  ready: v.number(),
  podUnready: v.boolean(),
  /** A dry run has since been let through. */
  probed: v.optional(v.boolean()),
});

/** What a strategy has met. It counts until the next edit. */
export const obstacle = v.object({ cause: v.string(), message: v.string(), at: v.number() });

/** How far a reload has got. Pods are named by their short UIDs. */
export const reload = v.object({
  /** The Pod that goes first, and whether it was Ready then. */
  first: v.optional(v.object({ pod: v.string(), at: v.number(), wasReady: v.boolean() })),
  /** That Pod has stayed Ready, so the rest may follow. */
  passed: v.optional(v.boolean()),
  refused: v.optional(v.object({ pod: v.string(), message: v.string(), at: v.number(), times: v.number() })),
});

/** One version, tried on one workload. A Pod that has failed may be gone, so blame needs this memory. */
const trial = v.object({
  version: v.string(),
  /** A hash of each other thing that its new Pods depend on: `template`, and the other objects by their keys. */
  inputs: v.optional(v.record(v.string(), v.string())),
  startedAt: v.number(),
  /** The Pods that it lacked already. With any, it was unhealthy, and its failure tells little about the content. */
  unavailableBefore: v.number(),
  /** The shortest start of its old Pods, which may all be gone by the time that a new one is slow. */
  usualStart: v.optional(v.number()),
  result: v.optional(
    v.object({
      is: v.picklist(["passed", "failed", "refused"]),
      at: v.number(),
      reason: v.optional(v.string()),
    }),
  ),
  /** The keys that counted for the workload when it failed, since it may be deleted. Unset for all. */
  keys: v.optional(v.array(v.string())),
  /** It had passed, before it failed. */
  hasPassed: v.optional(v.literal(true)),
  /** An input that its old Pods have not run on either, by its key in `inputs`. A failure may be due to that. */
  alsoChanged: v.optional(v.string()),
  /** Set while a failed trial is tried again. That replaces the failing Pods which are older. */
  retry: v.optional(cutoff),
  reload: v.optional(reload),
});

/** The latest Job that any object's change has started from a CronJob or a Job. */
export const run = v.object({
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

/** How far one object's restart has got with the workload. */
const workloadStatus = v.object({
  /** The newest version that concerns the workload. Once that is settled, this status is a leftover. */
  version: v.string(),
  trial: v.optional(trial),
  /** As in a trial, for an app that watches its files. Those can break it long before its turn. */
  unavailableBefore: v.optional(v.number()),
  /** When it passed the gates, and when it was whole again with no stale Pod. */
  startedAt: v.optional(v.number()),
  finishedAt: v.optional(v.number()),
  ...work,
  /** Since when its controller has lacked a Pod, with nothing to wait for. */
  shortSince: v.optional(v.number()),
  /**
   * By strategy. The cause is `forbidden`, or else: for surge `denied` or `noRoom`; for rollout `undone`; for reload `denied` or `unanswered`; for evict, whose
   * obstacle is a budget, `ready` if all of the Pods were and `unready` if the refused one was not.
   */
  obstacles: v.optional(v.record(v.picklist(["surge", "evict", "rollout", "reload"]), obstacle)),
  /** The version that its template was patched for. */
  rolledFor: v.optional(v.string()),
  /** What our annotation in its template held before this restart, for a revert. Empty if there was none. */
  markedBefore: v.optional(v.string()),
  /** It is stored only along with another write, so being out of date can cost an early retry. */
  backoff: v.optional(backoff),
  blockers: v.optional(v.array(blocker)),
  /** Short hashes of the Events that have been written, and still hold. */
  reported: v.optional(v.array(v.string())),
});

export const workloadRecord = v.object({
  version: v.literal(FORMAT),
  owner: v.optional(
    v.object({ apiVersion: v.string(), kind: v.string(), name: v.string(), uid: v.string() }),
  ),
  /** When Pods were last claimed, or a restart last began. */
  at: v.number(),
  /** Of the Pod list that the claims were made on. */
  resourceVersion: v.string(),
  /** When each Pod was claimed, by its short UID. */
  claims: v.record(v.string(), v.number()),
  /** The same, for the Pods that are about to be detached. */
  detaching: v.optional(v.record(v.string(), v.number())),
  /** The same, for the Pods whose apps are being called to reload. */
  calling: v.optional(v.record(v.string(), v.number())),
  /** For a controller of unknown kind. */
  desired: v.optional(v.number()),
  /** By the key of the object, since objects share workloads. */
  restarts: v.optional(v.record(v.string(), workloadStatus)),
  run: v.optional(run),
  /** When its latest restarts began, oldest first. */
  starts: v.optional(v.array(v.number())),
  /** The end of its `restartInterval`, which the Lease has to outlast. */
  keepUntil: v.optional(v.number()),
});

/** All that is kept about one workload: the Pods that are about to go, and how far each object's restart has got. */
export type WorkloadRecord = v.InferOutput<typeof workloadRecord>;
export type WorkloadStatus = v.InferOutput<typeof workloadStatus>;
export type Trial = v.InferOutput<typeof trial>;
export type Obstacle = v.InferOutput<typeof obstacle>;
export type Obstacles = NonNullable<WorkloadStatus["obstacles"]>;
export type ReloadProgress = v.InferOutput<typeof reload>;
export type Run = v.InferOutput<typeof run>;
export type Backoff = v.InferOutput<typeof backoff>;

/** Undefined unless the workload has a part in the restart for those versions. */
export function statusIn(
  record: WorkloadRecord | undefined,
  ref: ObjectRef,
  pending: Version[],
): WorkloadStatus | undefined {
  const status = record?.restarts?.[keyOf(ref)];
  return pending.some(({ id }) => id === status?.version) ? status : undefined;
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

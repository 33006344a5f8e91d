import { SECOND } from "../../../platform/duration.ts";
import { shortHash } from "../../../platform/hash.ts";
import { isOlderVersion } from "../../../platform/kubernetes/resource-version.ts";
import { formatSelector } from "../../../platform/kubernetes/selector.ts";
import { type Config, type OptIn, type Pod, shortUid } from "../../model.ts";
import type { Change, Cutoff, Restart } from "../../state/object-record.ts";
import type { Policy } from "../annotations.ts";

const MAX_CUTOFF_UIDS = 256;

/** Differs when the annotations name other Pods. */
export function targetsKey({ podDeleteSelector = [], restartConsumers = false }: Policy): string {
  return shortHash(`${formatSelector(podDeleteSelector)} ${restartConsumers}`, 8);
}

/** A cutoff that was taken over a whole namespace holds for any selector. */
export function holdsFor({ targets }: Cutoff, policy: Policy): boolean {
  return targets === undefined || targets === targetsKey(policy);
}

export function needsCutoff({ cutoff }: Change, policy: Policy): boolean {
  return !cutoff || !holdsFor(cutoff, policy);
}

/** Divides the Pods that exist now from all that come later, by the API server's clock alone. */
export function takeCutoff(pods: Pod[], now: number): Cutoff {
  const at = pods.reduce((newest, { createdAt }) => Math.max(newest, createdAt), 0);
  const uids = pods.filter(({ createdAt }) => createdAt === at).map(shortUid);
  // With too many to name, the whole second is stale, and no replacement may be born in it.
  return uids.length > MAX_CUTOFF_UIDS ? { at, holdUntil: now + SECOND } : { at, uids };
}

/** Divides Pods by the object's creation. Within that second, a Pod that last changed earlier had started without it. */
function appearanceCutoff(pods: Pod[], { createdAt, resourceVersion }: Config): Cutoff {
  const earlier = pods.filter(
    (pod) =>
      pod.createdAt === createdAt && pod.started && isOlderVersion(pod.resourceVersion, resourceVersion),
  );
  return { at: createdAt, uids: earlier.slice(0, MAX_CUTOFF_UIDS).map(shortUid) };
}

/** Gives each change that needs one its cutoff, from Pods that were listed after the object was read. */
export function withCutoffs(
  restart: Restart,
  policy: Policy,
  config: Config | undefined,
  { pods, wholeNamespace }: { pods: Pod[]; wholeNamespace: boolean },
  now: number,
): Restart {
  const changes = restart.changes.map((change) => {
    if (!needsCutoff(change, policy)) return change;
    const cutoff =
      change.missingSince === undefined || !config ? takeCutoff(pods, now) : appearanceCutoff(pods, config);
    return { ...change, cutoff: { ...cutoff, targets: wholeNamespace ? undefined : targetsKey(policy) } };
  });
  return { ...restart, changes };
}

/** Whether the Pod was there before any of the pending changes, and so is no replacement. */
export function predatesRestart(pod: Pod, { firstCutoff, changes, firstEditAt }: Restart): boolean {
  const cutoff = firstCutoff ?? changes[0]?.cutoff;
  // A cutoff over a selection has not seen the workload's other Pods, so they go by the time of the edit.
  if (cutoff?.targets !== undefined && !pod.selected && pod.createdAt + SECOND <= firstEditAt) return true;
  return cutoff !== undefined && predates(pod, cutoff);
}

export function predates(pod: Pod, { at, uids }: Cutoff): boolean {
  return pod.createdAt < at || (pod.createdAt === at && (uids?.includes(shortUid(pod)) ?? true));
}

/** How a Pod is reached: as a whole, as a consumer of some keys, or both. */
export interface Reach {
  whole: boolean;
  consumer: boolean;
  /** By the coming and going of an object that it can start without. */
  optional: boolean;
}

export function reachOf({ selected }: Pod, policy: Policy, optIn: OptIn | undefined): Reach {
  const { restartConsumers = false, restartOnDelete = false, podDeleteSelector } = policy;
  const consumer = optIn !== undefined || restartConsumers;
  return {
    whole: selected || optIn?.whole === true,
    consumer,
    optional: consumer || (restartOnDelete && (selected || !podDeleteSelector)),
  };
}

/** While the object is gone, only its deletion can be acted on. Other Pods could not start without it. */
export function changesInForce(changes: Change[], config: Config | undefined): Change[] {
  return config ? changes : changes.filter(({ deleted }) => deleted);
}

/** The newest change that the Pod has missed. It is stale if there is one. */
export function missedChange(pod: Pod, reach: Reach, changes: Change[]): Change | undefined {
  return changes.findLast(
    (change) => change.cutoff && predates(pod, change.cutoff) && concerns(change, pod, reach),
  );
}

function concerns(
  { keys, missingSince, deleted }: Change,
  pod: Pod,
  { whole, consumer, optional }: Reach,
): boolean {
  const reads = consumer ? pod.reads : undefined;
  const canDoWithout = optional && pod.reads?.optional === true;
  if (deleted) return canDoWithout;
  // We learn of a deletion a little after it, and stamps are rounded down.
  if (missingSince !== undefined) return canDoWithout && pod.createdAt >= missingSince - 2 * SECOND;
  if (whole) return true;
  return reads !== undefined && (!keys || !reads.keys || reads.keys.some((key) => keys.includes(key)));
}

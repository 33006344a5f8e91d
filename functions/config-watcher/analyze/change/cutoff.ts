import { SECOND } from "../../../platform/duration.ts";
import { shortHash } from "../../../platform/hash.ts";
import { isOlderVersion } from "../../../platform/kubernetes/resource-version.ts";
import { formatSelector } from "../../../platform/kubernetes/selector.ts";
import type { Policy } from "../../annotations/object.ts";
import { type Config, type Pod, shortUid } from "../../model.ts";
import type { Change, Cutoff, Restart } from "../../state/object-record.ts";

// A cutoff divides the Pods that were there before a change from those that came after it.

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
    const older = pods.filter(({ createdAt }) => createdAt <= (change.olderThan ?? Infinity));
    const cutoff =
      change.missingSince === undefined || !config ? takeCutoff(older, now) : appearanceCutoff(pods, config);
    return { ...change, cutoff: { ...cutoff, targets: wholeNamespace ? undefined : targetsKey(policy) } };
  });
  return { ...restart, changes };
}

export function predates(pod: Pod, { at, uids }: Cutoff): boolean {
  return pod.createdAt < at || (pod.createdAt === at && (uids?.includes(shortUid(pod)) ?? true));
}

import { SECOND } from "../../../functions/platform/duration.ts";
import { PAST_KEPT } from "../cluster/api-server.ts";
import type { WorkloadSpec } from "../schedule.ts";
import { excused } from "./exemptions.ts";
import type { ObjectHistory, Write } from "./object-history.ts";
import type { PodHistory } from "./pod-history.ts";
import { IN_FLIGHT, type Witness } from "./witness.ts";

// Which Pods must be replaced, by what they have really read, and which others may be.

/** What its containers have read of the object, where that is not the present content. */
function outdatedIn(pod: PodHistory, object: ObjectHistory, present = object.newest): Write[] {
  return pod.readings
    .filter((reading) => reading.object === object.name && reading.resourceVersion > 0)
    .map(({ resourceVersion }) => object.writeAt(resourceVersion))
    .filter((write) => object.differ(pod.workload, write, present));
}

/** It holds other content, and nothing lets config-watcher leave it so. */
export function isStale(witness: Witness, pod: PodHistory, object: ObjectHistory): boolean {
  return pod.isLive && outdatedIn(pod, object).length > 0 && !isLeftAlone(witness, pod, object);
}

/** Whether config-watcher may leave the Pod on whatever it holds of the object. */
export function isLeftAlone(witness: Witness, pod: PodHistory, object: ObjectHistory): boolean {
  const { cancelled, newest } = object;
  const outdated = outdatedIn(pod, object);
  // A later edit that only returns to what the Pod holds leaves it lacking nothing but what was cancelled.
  const lacksOnly = ({ data }: Write): boolean =>
    outdated.length > 0 &&
    outdated.every((held) =>
      object
        .keysFor(pod.workload, held, newest)
        .every((key) => [held.data[key], data[key]].includes(newest.data[key])),
    );
  return (
    excused("objectGone", !object.exists) ||
    excused(
      "cancelled",
      cancelled &&
        pod.createdAt <= object.cancelledAt + IN_FLIGHT &&
        (!object.differ(pod.workload, cancelled, newest) || lacksOnly(cancelled)),
    ) ||
    excused(
      "undone",
      outdated.length > 0 && outdated.every((write) => wentUnnoticed(witness, object, pod.workload, write)),
    )
  );
}

/** It was undone unseen, and could not be found in the API server's past. */
function wentUnnoticed(
  witness: Witness,
  object: ObjectHistory,
  workload: WorkloadSpec,
  write: Write,
): boolean {
  const told = object.writes.filter(({ wasTold }) => wasTold);
  const before = told.findLast(({ resourceVersion }) => resourceVersion <= write.resourceVersion);
  const after = told.find(({ resourceVersion }) => resourceVersion > write.resourceVersion) ?? object.newest;
  if (!before || [before, after].some((each) => object.differ(workload, each, object.newest))) return false;
  const readAt = Math.min(after.readAt, witness.now);
  const isForgotten = readAt > write.at + PAST_KEPT - IN_FLIGHT || witness.faultAt >= write.at;
  return isForgotten || after.stamp === before.stamp;
}

/** The writes that the restarter may take for the present one. */
export function presentWrites({ writes }: ObjectHistory, now: number): Write[] {
  return writes.filter((_write, index) =>
    excused("inFlight", (writes[index + 1]?.at ?? now) > now - IN_FLIGHT),
  );
}

/** Whether the Pod may be replaced or reloaded for that content of the object. */
export function mayReplace(pod: PodHistory, object: ObjectHistory, present: Write): boolean {
  const { name, spec, writes, settled } = object;
  if (!(spec.namedBy === "selector" ? pod.workload.reads : pod.reads).includes(name)) return false;
  if (pod.createdAt < object.restartBefore + SECOND || outdatedIn(pod, object, present).length > 0)
    return true;
  const known = writes.slice(0, writes.indexOf(present) + 1);
  const bornAfter = known.findLastIndex(({ beginsBy }) => !excused("bornBefore", pod.createdAt < beginsBy));
  const isOther = (write: Write): boolean => object.differ(pod.workload, write, present);
  if (excused("revertReloads", pod.mounts(name)))
    return known.slice(Math.max(0, bornAfter, settled ? writes.indexOf(settled) : 0)).some(isOther);
  const since = known.slice(Math.max(0, bornAfter));
  const last = since.findIndex(
    ({ seenUntil }) => !excused("mayHaveRead", pod.lastReadAt + SECOND > seenUntil),
  );
  return (last < 0 ? since : since.slice(0, last + 1)).some(isOther);
}

/** The objects for which the Pod may be replaced. */
export function reasonsFor({ objects, now }: Witness, pod: PodHistory): ObjectHistory[] {
  return objects.filter(
    (object) =>
      object.deletedAt > now - IN_FLIGHT &&
      presentWrites(object, now).some((write) => mayReplace(pod, object, write)),
  );
}

/** A write to this Pod for this object can only be for its current version. */
export function isForCurrent({ now }: Witness, pod: PodHistory, object: ObjectHistory): boolean {
  const { resourceVersion } = object.current.write;
  return presentWrites(object, now).every(
    (write) => write.resourceVersion >= resourceVersion || !mayReplace(pod, object, write),
  );
}

/** A replacement that may never have been available, and whose content is superseded. It may go at once. */
export function isSupersededAtStart(witness: Witness, pod: PodHistory): boolean {
  return excused(
    "superseded",
    pod.isLive &&
      !pod.isAvailable(witness.now - IN_FLIGHT) &&
      reasonsFor(witness, pod).some(({ changedSince }) => pod.createdAt >= changedSince),
  );
}

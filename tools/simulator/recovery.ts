import { excused } from "./checks/exemptions.ts";
import { readByJob } from "./checks/jobs.ts";
import type { ObjectHistory } from "./checks/object-history.ts";
import type { PodHistory } from "./checks/pod-history.ts";
import { isLeftAlone } from "./checks/staleness.ts";
import { mayStayBlamed } from "./checks/trial.ts";
import type { Witness, WorkloadHistory } from "./checks/witness.ts";
import type { Action } from "./schedule.ts";
import { faultOf } from "./values.ts";

// What a user does after the last step. Good content is left as it is, since an edit would hide a restart that is stuck.

/** Gives room, ends the outages, resumes, and makes bad content good. */
export function recovery(witness: Witness): Action[] {
  const actions: Action[] = [];
  if (!witness.cluster.hasRoom) actions.push({ do: "room" });
  for (const workload of witness.cluster.outages.keys()) actions.push({ do: "outage", workload });
  if (witness.pausedSince < Infinity) actions.push({ do: "resume" });
  for (const { name, exists, pausedSince } of witness.objects)
    if (exists && pausedSince < Infinity) actions.push({ do: "resume", object: name });
  const bad = witness.objects.filter(({ exists, current }) => exists && faultOf(current.value));
  return [...actions, ...edits(witness, bad, "good-last")];
}

/** Follows the remedies that Events have named, and deletes the broken Pods that the manual leaves to a person. */
export function remedies(witness: Witness): Action[] {
  const blamed = witness.objects.filter(
    (object) => mayStayBlamed(witness, object) || isHeldByJob(witness, object),
  );
  return [
    ...witness.workloads.flatMap((workload): Action[] => [
      ...(isHeldByBudget(witness, workload) ? [{ do: "budget", workload: workload.name } as const] : []),
      ...(hasUnansweredRefusal(witness, workload)
        ? [{ do: "mute", workload: workload.name, seconds: 0 } as const]
        : []),
      ...workload.pods
        .filter((pod) => pod.isLive && isLeftBroken(witness, pod))
        .map((pod): Action => ({ do: "deletePod", workload: workload.name, pod: pod.name })),
    ]),
    ...edits(witness, blamed, `good-at-${witness.cluster.server.resourceVersion}`),
  ];
}

/** A shared value is edited where it comes from, so every copy gets it. */
function edits(witness: Witness, objects: ObjectHistory[], value: string): Action[] {
  const all = new Set(objects.flatMap((object) => [object, ...witness.copiesOf(object)]));
  return witness.objects
    .filter((each) => each.exists && all.has(each))
    .map(({ name }) => ({ do: "edit", object: name, value }));
}

function isHeldByBudget(witness: Witness, { name, pods }: WorkloadHistory): boolean {
  const budget = witness.cluster.server.get("poddisruptionbudgets", name)?.spec;
  if (
    !budget ||
    !witness.objects.some(({ versions }) => versions.some(({ told }) => told.has(`BudgetBlocked ${name}`)))
  )
    return false;
  const allowsNone =
    budget.maxUnavailable === 0 || Number(budget.minAvailable) >= witness.cluster.desired(name);
  return (
    allowsNone ||
    excused(
      "budget",
      pods.some((pod) => pod.isLive && pod.holdsBadValue),
    )
  );
}

/** Its app has refused a reload, and has been out of reach since. */
function hasUnansweredRefusal({ now, cluster, objects }: Witness, { name, pods }: WorkloadHistory): boolean {
  const isTold = objects.some(
    ({ isPending, current }) => isPending && current.told.has(`ReloadFailed ${name}`),
  );
  const hasRefuser = pods.some((pod) => pod.isReady && pod.hasReadBadValue && !pod.holdsBadValue);
  return excused("refusalStands", isTold && hasRefuser && (cluster.mutes.get(name)?.until ?? 0) > now);
}

function isLeftBroken(witness: Witness, pod: PodHistory): boolean {
  return witness.objects.some((object) => {
    const { name, exists } = object;
    // A file outlasts its object, and the app goes on refusing it. A new Pod cannot mount it at all.
    const isStuck =
      !exists &&
      pod.reads.includes(name) &&
      pod.mounts(name) &&
      (pod.hasReadBadValue || pod.readings.length === 0);
    return (
      (isStuck || pod.badReadings.some((each) => each.object === name)) && isLeftAlone(witness, pod, object)
    );
  });
}

/** The last Job has failed on content that no later change has been seen to replace. */
function isHeldByJob(witness: Witness, object: ObjectHistory): boolean {
  const job = witness.jobs.at(-1);
  if (!job?.hasFailed || !object.exists || !object.isPending || !object.current.told.has("JobFailed"))
    return false;
  const read = readByJob(witness);
  const isMended = ({ exists, writes, current }: ObjectHistory): boolean =>
    exists &&
    !excused("cancelled", current.isCancelled) &&
    writes.some(
      ({ at, wasTold, data }) =>
        wasTold &&
        at < job.endedAt &&
        job.readings.some(({ value }) => faultOf(value) && data.value === value),
    );
  const isInLoop = read.some(({ current }) => current.told.has("RestartLoop"));
  return excused("jobLoop", isInLoop) || excused("jobOnce", !read.some(isMended));
}

import { readByJob } from "./checks/jobs.ts";
import type { ObjectHistory } from "./checks/object-history.ts";
import type { Witness } from "./checks/witness.ts";
import type { Reading } from "./cluster/volumes.ts";
import type { Action } from "./schedule.ts";
import { dataOf, faultOf } from "./values.ts";

/** What makes the content good and the cluster healthy. Good content is left as it is, since an edit would hide a restart that is stuck. */
export function recovery(witness: Witness): Action[] {
  const actions: Action[] = [];
  if (!witness.cluster.hasRoom) actions.push({ do: "room" });
  if (witness.pausedSince < Infinity) actions.push({ do: "resume" });
  // A cancel leaves Pods on old content on purpose, and a failure outlasts its workload.
  const needsEdit = (each: ObjectHistory): boolean =>
    each.exists &&
    Boolean(faultOf(each.current.value) || each.change?.isCancelled || witness.mayStayBlamed(each));
  for (const history of witness.objects) {
    const { name: object, exists, pausedSince } = history;
    if (!exists) continue;
    if (pausedSince < Infinity) actions.push({ do: "resume", object });
    if ([history, ...witness.copiesOf(history)].some(needsEdit))
      actions.push({ do: "edit", object, value: "good-last" });
  }
  return actions;
}

/** Clears away what the documented limits leave to a person. Returns what it has done. */
export function tidyUp(witness: Witness): string[] {
  const { server } = witness.cluster;
  const done: string[] = [];
  for (const workload of witness.workloads) {
    const { name, pods } = workload;
    const { minAvailable, maxUnavailable } = server.get("poddisruptionbudgets", name)?.spec ?? {};
    const allowsNone = maxUnavailable === 0 || Number(minAvailable) >= witness.cluster.desired(name);
    const isSpent = pods.some((pod) => pod.isLive && pod.holdsBadValue);
    if (witness.hasBudget(workload) && (allowsNone || isSpent)) {
      server.delete("poddisruptionbudgets", name, "user");
      done.push(`the budget of ${name} is removed`);
    }
    for (const pod of pods) {
      const isBeyondReach =
        pod.isLive &&
        pod.readings.some(({ object: objectName, value, resourceVersion }) => {
          const object = witness.object(objectName);
          // A file outlasts its object, and the app goes on refusing it.
          if (!object?.exists)
            return faultOf(value, name) !== undefined || (pod.mounts(objectName) && pod.hasReadBadValue);
          return value !== object.current.value && object.wentUnnoticed(resourceVersion);
        });
      const cannotMount =
        pod.isLive &&
        pod.readings.length === 0 &&
        pod.reads.some((each) => pod.mounts(each) && !witness.object(each)?.exists);
      if (!isBeyondReach && !cannotMount) continue;
      server.delete("pods", pod.name, "user");
      done.push(`${pod.name} is deleted, since its content was undone unnoticed or its object is gone`);
    }
  }
  // Only a further change runs a Job again.
  const job = witness.jobs.at(-1);
  const isUnmendable = ({ object: name, value, resourceVersion }: Reading): boolean => {
    const object = witness.object(name);
    return (
      !faultOf(value, witness.schedule.cronJob?.name) ||
      !object?.exists ||
      object.wentUnnoticed(resourceVersion)
    );
  };
  const isInLoop = witness.objects.some(({ change }) => change?.told.has("RestartLoop"));
  const blamed = job?.hasFailed && (isInLoop || job.readings.every(isUnmendable)) ? readByJob(witness) : [];
  const edited = blamed
    .filter(({ isPending }) => isPending)
    .flatMap((each) => [each, ...witness.copiesOf(each)]);
  for (const { name } of new Set(edited.filter(({ exists }) => exists))) {
    server.patch("configmaps", name, { data: dataOf(`good-after-${job?.name}`) }, "user");
    done.push(
      `${name} is edited, since its Job failed on content that was undone unnoticed, or whose object is gone`,
    );
  }
  return done;
}

import { parseSemaphore, usersOf } from "../../../functions/platform/scheduling/semaphore.ts";
import { lacksJob } from "./jobs.ts";
import type { Violation } from "./violation.ts";
import { leaseOf, type Witness } from "./witness.ts";

/** Why the run is not at rest yet, if it is not. The record of a deleted object may stay pending, for a day. */
export function unfinished(witness: Witness): Omit<Violation, "at"> | undefined {
  const { objects, workloads, cluster } = witness;
  const present = objects.filter(({ exists }) => exists);
  for (const { name, isPending, record } of present) {
    const why = record?.restart?.blockers.map(({ reason }) => reason).join(", ") || "no blocker";
    if (isPending)
      return {
        check: "never-ends",
        message: `The restart for ${name} is still ${record?.restart?.state} (${why}).`,
      };
  }
  const pods = workloads.flatMap((workload) => workload.pods.filter(({ isLive }) => isLive));
  for (const pod of pods) {
    for (const { object, value } of pod.readings) {
      const newest = present.find(({ name }) => name === object)?.current.value ?? value;
      if (value !== newest)
        return { check: "change-lost", message: `${pod.name} holds ${value} of ${object}, not ${newest}.` };
    }
    const asked = present.find(
      ({ name, restartBefore }) => pod.reads.includes(name) && pod.createdAt < restartBefore,
    );
    if (asked)
      return {
        check: "request-lost",
        message: `${pod.name} is older than the restartBefore of ${asked.name}.`,
      };
    if (pod.isDetached) return { check: "left-over", message: `${pod.name} is still detached.` };
  }
  const unserved = lacksJob(witness);
  if (unserved)
    return {
      check: "job-lost",
      message: `No Job has completed on ${unserved.change?.value} of ${unserved.name}.`,
    };
  const slots = cluster.server
    .list("leases")
    .map(leaseOf)
    .find(({ role }) => role === "slots");
  const [user] = usersOf(parseSemaphore(slots?.text));
  if (user) return { check: "left-over", message: `${user} still holds a slot, or waits for one.` };
  for (const { name, pods: all } of workloads) {
    const live = all.filter(({ isLive }) => isLive);
    const ready = live.filter(({ isReady }) => isReady).length;
    if (live.length !== cluster.desired(name) || ready < live.length)
      return {
        check: "never-ends",
        message: `${name} wants ${cluster.desired(name)} Pods, and has ${ready} Ready of ${live.length}.`,
      };
  }
  return undefined;
}

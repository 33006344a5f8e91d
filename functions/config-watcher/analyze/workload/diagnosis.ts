import { soonestAfter } from "../../../platform/clock.ts";
import { SECOND } from "../../../platform/duration.ts";
import { describe } from "../../../platform/kubernetes/resources.ts";
import { count, listOf } from "../../../platform/phrases.ts";
import { isLive, isReady, type Pod, type Workload } from "../../model.ts";
import { kindOf } from "../../workloads/kinds.ts";
import { availableAt, isStranded } from "../pods/availability.ts";
import { type Event, namesOf } from "../report/event.ts";
import type { Reason } from "../report/reasons.ts";
import { availableIn, desiredIn, isSilentlyShort, unrelatedUnready } from "./capacity.ts";
import { changeOf, type WorkloadRestart } from "./workload-restart.ts";

// What is wrong with a workload's Pods, in words.

/** On top of what its probes or grace period allow, for pulling an image or unmounting a volume. */
const SLACK = 20 * SECOND;
/** A controller takes milliseconds to create a Pod. */
const TO_BE_CREATED = 10 * SECOND;

/** Why its replacements are failing. A failure stands until one is available, even if the Pods have gone. */
export function failureEvent(member: WorkloadRestart, now: number): Event | undefined {
  const { workload, pods, fresh, stale, status } = member;
  if (!workload) return undefined;
  const waiting = stale.length > 0 ? ` That holds back ${count(stale.length, "stale Pod")}.` : "";
  const event = (what: string, remedy: string): Event => ({
    reason: "ReplacementFailing",
    message: `New Pods of ${describe(workload)} ${what}.${waiting} ${remedy}`,
    workloads: [workload],
  });
  const fix = "Fixing the configuration resumes the restart.";
  const failing = fresh.filter((pod) => troubleWith(member, workload, pod, now));
  const [first] = failing;
  if (first) {
    const what = `are failing (${troubleWith(member, workload, first, now)}): ${namesOf(failing, 3)}`;
    return event(what, `See why with kubectl describe pod and kubectl logs. ${fix}`);
  }
  const isShort =
    pods.filter(isLive).length < desiredIn(member, now) && !pods.some(({ terminating }) => terminating);
  if (isShort && workload.spec?.replicaFailure)
    return event(`cannot be created: ${workload.spec.replicaFailure}`, "The restart resumes when they can.");
  const stands = status?.failedFor === changeOf(member) && availableIn(member, now, fresh) === 0;
  return stands ? event("have failed on this content, and none has become available since", fix) : undefined;
}

/** A replacement that has crashed is still suspect while it is Ready between crashes. */
function troubleWith(member: WorkloadRestart, workload: Workload, pod: Pod, now: number): string | undefined {
  if (!isLive(pod) || isStranded(workload, pod, now)) return undefined;
  if (isReady(pod))
    return pod.restarted && availableAt(pod, workload, member.policy) > now ? "restarted" : undefined;
  // An extra Pod that finds no node says nothing about the content.
  if (pod.trouble === "Unschedulable" && member.pods.filter(isLive).length > desiredIn(member, now))
    return undefined;
  return (
    pod.trouble ?? (now >= pod.startsBy + SLACK ? "not Ready in the time that their probes allow" : undefined)
  );
}

/** What holds the workload up, and is not the fault of the content. */
export function stuckEvents(member: WorkloadRestart, now: number): Event[] {
  const { workload, pods, stale } = member;
  if (!workload) return [];
  const event = (reason: Reason, message: string): Event => ({ reason, message, workloads: [workload] });
  const stuck = pods.filter((pod) => now >= overdueAt(pod) && !isStranded(workload, pod, now));
  const unready = stale.length > 0 ? unrelatedUnready(member, now) : [];
  return [
    stuck.length > 0 &&
      event(
        "PodStuck",
        `Pods of ${describe(workload)} are still terminating after their grace period: ${withNodes(stuck)}. Check their nodes and finalizers. The restart resumes when they are gone.`,
      ),
    unready.length > 0 &&
      event(
        "WorkloadUnhealthy",
        `Pods of ${describe(workload)} that this restart does not touch are not Ready (${unready[0]?.trouble ?? "failing their probe"}): ${namesOf(unready, 3)}. They count against maxUnavailable. Mend or delete them to make room.`,
      ),
    isSilentlyShort(member, now) &&
      now >= refusedAt(member) &&
      event(
        "WorkloadUnhealthy",
        `${describe(workload)} has ${pods.length} of ${desiredIn(member, now)} Pods, and has not created the rest. A ResourceQuota or an admission webhook may refuse them: see its FailedCreate Events with kubectl describe. The restart resumes when they exist.`,
      ),
  ].filter((each) => each !== false);
}

/** The Pods that the restart goes on without. */
export function strandedEvents({ workload, pods }: WorkloadRestart, now: number): Event[] {
  const stranded = pods.filter((pod) => workload && isStranded(workload, pod, now));
  if (!workload || stranded.length === 0) return [];
  const message = `Pods of ${describe(workload)} are on nodes that do not answer: ${withNodes(stranded)}. The other nodes go on. Repair or delete those nodes; a Pod that has been evicted is replaced when its node returns.`;
  return [{ reason: "PodStuck", message, workloads: [workload], about: "stranded" }];
}

/** When one of the above could next become true by time alone. */
export function nextDiagnosisAt(member: WorkloadRestart, now: number): number {
  const { workload, pods } = member;
  const strandedAt = (pod: Pod): number | undefined => workload && kindOf(workload)?.strandedAt?.(pod);
  const times = pods
    .filter((pod) => !isReady(pod))
    .flatMap((pod) => [pod.startsBy + SLACK, overdueAt(pod), strandedAt(pod)]);
  return soonestAfter(now, [...times, refusedAt(member)]);
}

function refusedAt({ status }: WorkloadRestart): number {
  return (status?.shortSince ?? Infinity) + TO_BE_CREATED;
}

function overdueAt({ deletion }: Pod): number {
  return deletion ? deletion.dueAt + SLACK : Infinity;
}

function withNodes(pods: Pod[]): string {
  return listOf(pods.map(({ name, node }) => (node ? `${name} on ${node}` : name)).sort(), 3);
}

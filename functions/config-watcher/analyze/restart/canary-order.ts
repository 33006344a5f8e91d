import { bornOn } from "../pods/staleness.ts";
import { desiredIn, isHealthy } from "../workload/capacity.ts";
import { isOnlyStored } from "../workload/status.ts";
import { STRATEGIES } from "../workload/strategies/strategies.ts";
import { urgentPods } from "../workload/urgency.ts";
import { positionOf, type WorkloadRestart } from "../workload/workload-restart.ts";
import { orderOf } from "./object-restart.ts";

/** The order in which workloads are offered the canary's place, and free slots. Equals stay in order of name. */
export function bestFirst(workloads: WorkloadRestart[], now: number): WorkloadRestart[] {
  const ranked = workloads.map((workload) => ({
    workload,
    rank: [
      ...urgencyOf(workload, now),
      orderOf(workload),
      Number(!isHealthy(workload, now)),
      shareAtRisk(workload, now),
      lastServed(workload),
      -desiredIn(workload, now),
    ],
  }));
  const compare = (a: number[], b: number[]): number =>
    a.map((each, index) => each - (b[index] ?? 0)).find(Boolean) ?? 0;
  return ranked.sort((a, b) => compare(a.rank, b.rank)).map(({ workload }) => workload);
}

/** Whether a version that has since been superseded has failed on it, or has left it Pods that are of no use. */
export function isHarmedByEarlierEdit(workload: WorkloadRestart, now: number): boolean {
  const { status, trial, wasUnhealthy } = workload;
  const hasFailed = !trial && status?.trial?.result?.is === "failed";
  return !wasUnhealthy && (hasFailed || urgentPods(workload, now).length > 0);
}

/** New content goes first to what the last has broken, and last to a canary that could not start. */
function urgencyOf(workload: WorkloadRestart, now: number): [number, number] {
  const { phase } = workload;
  if (phase !== "waiting") return [phase === "refused" && !isOnlyStored(workload) ? 3 : 0, 0];
  return isHarmedByEarlierEdit(workload, now) ? [1, -lastFailed(workload)] : [2, 0];
}

/** The latest pending version that has failed on it, or -1. */
function lastFailed({ status, superseded, timeline }: WorkloadRestart): number {
  const ids = superseded.map((pod) => pod.trouble && bornOn(pod, timeline)?.id);
  if (status?.trial?.result?.is === "failed") ids.push(status.trial.version);
  return ids.reduce((latest, id) => Math.max(latest, positionOf(timeline, id)), -1);
}

/** The share of its Pods that a bad value would cost: none under surge, and all of a single replica under evict. */
function shareAtRisk(workload: WorkloadRestart, now: number): number {
  const { uid, spec, policy, strategy } = workload;
  if (!uid || spec?.recreate) return 1;
  return Math.min(1, STRATEGIES[strategy].atRisk(workload, policy) / Math.max(1, desiredIn(workload, now)));
}

/** The latest pending version that has reached it, or -1. So in a run of edits, the workload that has waited longest goes first. */
function lastServed({ pods, timeline }: WorkloadRestart): number {
  return pods.reduce(
    (latest, pod) =>
      Math.max(
        latest,
        ...[bornOn(pod, timeline)?.id, pod.note?.change].map((id) => positionOf(timeline, id)),
      ),
    -1,
  );
}

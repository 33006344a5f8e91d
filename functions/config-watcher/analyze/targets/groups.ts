import { describe } from "../../../platform/kubernetes/resources.ts";
import type { ObjectRef, Pod, StrategyName, Workload } from "../../model.ts";
import type { Change, Restart } from "../../state/object-record.ts";
import { statusIn, type Wave, type WorkloadStatus } from "../../state/wave-record.ts";
import type { Policy } from "../annotations.ts";
import { type Skip, skipReason } from "./skips.ts";
import { missedChange, predates, predatesRestart, reachOf } from "./staleness.ts";

/** The Pods that an object may concern, with their workloads. */
export interface Targets {
  pods: Pod[];
  resourceVersion: string;
  /** `pods` is the whole namespace, not just a selection. */
  wholeNamespace: boolean;
  /** False while some workloads are still to be read. Then nothing but a cutoff may be taken from it. */
  complete: boolean;
  /** A label selector that takes in every Pod of these workloads, if there is a short one. */
  podSelector?: string | undefined;
  /** By the UID of a Pod's controller, and by their own. A controller that is gone has no entry. */
  workloads: ReadonlyMap<string, Workload>;
  /** By the UID of the workload. */
  waves: ReadonlyMap<string, Wave | undefined>;
}

/** Pods that are restarted together, with all that a strategy needs to know of them. */
export interface Group {
  ref: ObjectRef;
  /** Undefined for the Pods that have none. */
  workload: Workload | undefined;
  strategy: StrategyName;
  policy: Policy;
  pods: Pod[];
  /** Of the list that `pods` came from. */
  resourceVersion: string;
  /** To be replaced, and not terminating yet. */
  stale: Pod[];
  /** Those of the stale that were born on pending content, which a later edit has superseded. */
  superseded: Pod[];
  /** The replacements: born after the change, and not terminating. */
  fresh: Pod[];
  changes: Change[];
  /** When the restart last moved, with any workload. */
  progressAt: number;
  /** The newest change that any stale Pod has missed. */
  missed: Change | undefined;
  wave: Wave | undefined;
  /** Undefined until the restart has come to this workload. */
  status: WorkloadStatus | undefined;
}

/** Finds the stale Pods, and groups them with the rest of their workloads. Unfinished workloads are kept. */
export function groupTargets(
  ref: ObjectRef,
  targets: Targets,
  restart: Restart,
  policy: Policy,
): { groups: Group[]; skips: Skip[] } {
  const groups: Group[] = [];
  const skips: Skip[] = [];
  const { changes, firstCutoff, progressAt } = restart;
  for (const [workload, pods] of podsByWorkload(targets)) {
    const optedIn = workload?.spec?.optedIn ?? false;
    const strategy = optedIn ? "rollout" : (policy.restartStrategy ?? "evict");
    const hasExempt = pods.some((pod) => pod.exempt && !pod.terminating);
    const [stale, fresh]: [Pod[], Pod[]] = [[], []];
    let newest = -1;
    for (const pod of pods.filter(({ terminating }) => !terminating)) {
      const missed = missedChange(pod, reachOf(pod, policy, optedIn), changes);
      const reason = missed && skipReason(pod, workload, strategy, hasExempt);
      if (reason) skips.push({ pod, workload, reason });
      else if (missed) {
        stale.push(pod);
        newest = Math.max(newest, changes.indexOf(missed));
      } else if (!predatesRestart(pod, restart)) fresh.push(pod);
    }

    const { uid } = workload ?? NO_WORKLOAD;
    const wave = targets.waves.get(uid);
    const status = statusIn(wave, ref, restart.id) ?? listedStatus(restart, uid);
    if (stale.length === 0 && (!status || status.finishedAt !== undefined)) continue;
    const superseded = firstCutoff ? stale.filter((pod) => !predates(pod, firstCutoff)) : [];
    const known = {
      ref,
      workload,
      strategy,
      policy,
      changes,
      progressAt,
      wave,
      status,
      missed: changes[newest],
    } as const;
    groups.push({ ...known, pods, resourceVersion: targets.resourceVersion, stale, superseded, fresh });
  }
  return {
    groups: groups.sort((a, b) => ((a.workload?.name ?? "") < (b.workload?.name ?? "") ? -1 : 1)),
    skips,
  };
}

export function podsByWorkload({
  pods,
  workloads,
}: Pick<Targets, "pods" | "workloads">): Map<Workload | undefined, Pod[]> {
  const members = new Map<Workload | undefined, Pod[]>(
    [...workloads.values()].map((workload) => [workload, []]),
  );
  members.set(undefined, []);
  for (const pod of pods) members.get(pod.controller && workloads.get(pod.controller.uid))?.push(pod);
  return members;
}

/** A release that keeps no progress in the workload's Lease names the workload in the object's record. */
function listedStatus({ id = "", workloads }: Restart, uid: string): WorkloadStatus | undefined {
  const listed = workloads.find((each) => each.uid === uid);
  return listed && { restart: id, rolledFor: listed.rolledFor };
}

/** Whether the restart has acted on this workload for the newest change that concerns it. */
export function hasBegun({ status, changes, missed }: Group): boolean {
  if (status?.startedAt === undefined || status.finishedAt !== undefined) return false;
  return !missed || changes.findIndex(({ id }) => id === status.change) >= changes.indexOf(missed);
}

export function describeGroup({ workload }: Group): string {
  return workload ? describe(workload) : "the Pods with no workload";
}

/** Stands for the workload of the Pods that have none, so that they too have a place for their status. */
export const NO_WORKLOAD = { apiVersion: "v1", kind: "Pod", name: "", uid: "" } as const;

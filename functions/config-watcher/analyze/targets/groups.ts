import type { Pod, Workload } from "../../model.ts";
import type { Change, Restart, Tracked } from "../../state/object-record.ts";
import type { Wave } from "../../state/wave-record.ts";
import type { Policy, Strategy } from "../annotations.ts";
import { type Skip, skipReason } from "./skips.ts";
import { missedChange } from "./staleness.ts";

/** The Pods that an object may concern, with their workloads. */
export interface Targets {
  pods: Pod[];
  resourceVersion: string;
  /** `pods` is the whole namespace, not just a selection. */
  wholeNamespace: boolean;
  /** By the UID of a Pod's controller, and by their own. A controller that is gone has no entry. */
  workloads: ReadonlyMap<string, Workload>;
  /** By the UID of the workload. */
  waves: ReadonlyMap<string, Wave | undefined>;
}

/** Pods that are restarted together. */
export interface Group {
  /** Undefined for the Pods that have none. */
  workload: Workload | undefined;
  strategy: Strategy;
  pods: Pod[];
  /** To be replaced, and not terminating yet. */
  stale: Pod[];
  /** Created after the change. */
  fresh: Pod[];
  /** The newest change that any stale Pod has missed. */
  missed: Change | undefined;
  tracked: Tracked | undefined;
}

/** Finds the stale Pods, and groups them with the rest of their workloads. Workloads already begun are kept. */
export function groupTargets(
  targets: Targets,
  restart: Restart,
  policy: Policy,
): { groups: Group[]; skips: Skip[] } {
  const members = new Map<Workload | undefined, Pod[]>(
    [...targets.workloads.values()].map((workload) => [workload, []]),
  );
  members.set(undefined, []);
  for (const pod of targets.pods)
    members.get(pod.controller && targets.workloads.get(pod.controller.uid))?.push(pod);

  const groups: Group[] = [];
  const skips: Skip[] = [];
  for (const [workload, pods] of members) {
    const optedIn = workload?.spec?.optedIn ?? false;
    const strategy = optedIn ? "rollout" : (policy.restartStrategy ?? "evict");
    const tracked = restart.workloads.find(({ uid }) => uid === (workload ?? NO_WORKLOAD).uid);
    const group: Group = { workload, strategy, pods, stale: [], fresh: [], missed: undefined, tracked };
    const hasExempt = pods.some((pod) => pod.exempt && !pod.terminating);
    let newest = -1;
    for (const pod of pods.filter(({ terminating }) => !terminating)) {
      const reach = { whole: pod.selected || optedIn, consumer: optedIn || policy.restartConsumers === true };
      const missed = missedChange(pod, reach, restart.changes);
      const reason = missed && skipReason(pod, workload, strategy, hasExempt);
      if (reason) skips.push({ pod, workload, reason });
      else (missed ? group.stale : group.fresh).push(pod);
      if (missed && !reason) newest = Math.max(newest, restart.changes.indexOf(missed));
    }
    if (group.stale.length > 0 || tracked) groups.push({ ...group, missed: restart.changes[newest] });
  }
  return {
    groups: groups.sort((a, b) => ((a.workload?.name ?? "") < (b.workload?.name ?? "") ? -1 : 1)),
    skips,
  };
}

/** Stands in the record for the group of Pods that have no workload, so that it can hold a refusal. */
export const NO_WORKLOAD = { apiVersion: "v1", kind: "Pod", name: "", uid: "" } as const;

import { describe, keyOf } from "../../../platform/kubernetes/resources.ts";
import type { ObjectRef, Pod, Rules, StrategyName, Workload, WorkloadPolicy } from "../../model.ts";
import type { Change, Restart } from "../../state/object-record.ts";
import { othersIn, statusIn, type Wave, type WorkloadStatus } from "../../state/wave-record.ts";
import type { Policy } from "../annotations.ts";
import { isSpared } from "../detect/revert.ts";
import { type Choice, chooseStrategy } from "../strategies/choice.ts";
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
  /** By the key of another object that a wave tells of, the id of its restart if that is halted. */
  halted?: ReadonlyMap<string, string | undefined>;
}

/** Pods that are restarted together, with all that a strategy needs to know of them. */
export interface Group extends Choice {
  ref: ObjectRef;
  /** Undefined for the Pods that have none. */
  workload: Workload | undefined;
  /** The object's, under the workload's own. */
  policy: Policy & Pick<WorkloadPolicy, "restartOrder">;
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
  restart: Restart;
  /** The newest change that any stale Pod has missed. */
  missed: Change | undefined;
  wave: Wave | undefined;
  /** Undefined until the restart has come to this workload. */
  status: WorkloadStatus | undefined;
  /** Another object whose halt covers this workload. */
  haltedBy?: ObjectRef | undefined;
  /** A gate is closed. Only broken Pods may go, and what is in flight be cleared up. */
  fixOnly?: boolean;
}

export interface Grouping {
  ref: ObjectRef;
  restart: Restart;
  changes: Change[];
  policy: Policy;
  rules: Rules;
  /** When the sweep that has led to this reconcile came, if one has. */
  sweptAt?: number | undefined;
}

/** Finds the stale Pods, and groups them with the rest of their workloads. Unfinished workloads are kept. */
export function groupTargets(
  targets: Targets,
  grouping: Grouping,
): { groups: Group[]; finished: WorkloadStatus[]; skips: Skip[] } {
  const { ref, restart, changes, policy, rules } = grouping;
  const groups: Group[] = [];
  const skips: Skip[] = [];
  for (const [workload, pods] of podsByWorkload(targets)) {
    const { uid } = workload ?? NO_WORKLOAD;
    const wave = targets.waves.get(uid);
    const stored = statusIn(wave, ref, restart.id) ?? listedStatus(restart, uid);
    const unfinished =
      stored?.finishedAt === undefined ? stored && withoutOldRoom(stored, workload, grouping) : undefined;
    const choice = chooseStrategy(workload, policy, rules, unfinished);
    const sorted = sortPods(pods, workload, choice.strategy, grouping);
    skips.push(...sorted.skips);
    const { stale, fresh, missed } = sorted;
    if (stale.length === 0 && !unfinished) continue;

    const others = othersIn(wave, ref);
    // What another object's content has broken, this one's change may mend.
    const hasFailedOthers = others.some(([, { failedFor }]) => failedFor !== undefined);
    const isSuperseded = (pod: Pod): boolean =>
      (restart.firstCutoff !== undefined && !predates(pod, restart.firstCutoff)) ||
      (hasFailedOthers && pod.trouble !== undefined);
    groups.push({
      ...choice,
      ref,
      workload,
      policy: { ...policy, ...workload?.spec?.policy, problems: policy.problems },
      pods,
      resourceVersion: targets.resourceVersion,
      stale,
      superseded: stale.filter(isSuperseded),
      fresh,
      changes,
      restart,
      missed,
      wave,
      status: unfinished && withoutOldBackoff(unfinished, choice.strategy, restart),
      haltedBy: others.find(([other, status]) => status.halted && isStillHalted(targets, other, status))?.[0],
    });
  }
  const open = new Set(groups.map(({ workload }) => workload?.uid));
  const finished = [...targets.waves]
    .flatMap(([uid, wave]) => (open.has(uid) ? [] : (statusIn(wave, ref, restart.id) ?? [])))
    .filter(({ finishedAt }) => finishedAt !== undefined);
  return {
    groups: groups.sort((a, b) => ((a.workload?.name ?? "") < (b.workload?.name ?? "") ? -1 : 1)),
    finished,
    skips,
  };
}

function sortPods(
  pods: Pod[],
  workload: Workload | undefined,
  strategy: StrategyName,
  { restart, changes, policy }: Grouping,
): Pick<Group, "stale" | "fresh" | "missed"> & { skips: Skip[] } {
  const [stale, fresh, skips]: [Pod[], Pod[], Skip[]] = [[], [], []];
  const hasExempt = pods.some((pod) => pod.exempt && !pod.terminating);
  let newest = -1;
  for (const pod of pods.filter(({ terminating }) => !terminating)) {
    // A rollout replaces them all anyway.
    const unspared = changes.filter((change) => strategy === "rollout" || !isSpared(pod, change, policy));
    const missed = missedChange(pod, reachOf(pod, policy, workload?.spec?.optedIn), unspared);
    const reason = missed && skipReason(pod, workload, strategy, hasExempt);
    if (reason) skips.push({ pod, workload, reason });
    else if (missed) {
      stale.push(pod);
      newest = Math.max(newest, changes.indexOf(missed));
    } else if (!predatesRestart(pod, restart)) fresh.push(pod);
  }
  return { stale, fresh, skips, missed: changes[newest] };
}

/** One whose record has not been read yet counts as halted. */
function isStillHalted({ halted }: Targets, other: ObjectRef, { restart }: WorkloadStatus): boolean {
  return !halted?.has(keyOf(other)) || halted.get(keyOf(other)) === restart;
}

/** An edit, or another strategy, deserves a try of its own. */
function withoutOldBackoff(
  status: WorkloadStatus,
  strategy: StrategyName,
  { lastEditAt }: Restart,
): WorkloadStatus {
  const { backoff } = status;
  return backoff && (backoff.triedAt < lastEditAt || backoff.strategy !== strategy)
    ? { ...status, backoff: undefined }
    : status;
}

/** An edit tries to surge again. So does each sweep, for a workload that has had to wait for room. */
function withoutOldRoom(
  status: WorkloadStatus,
  workload: Workload | undefined,
  { restart, policy, rules, sweptAt = 0 }: Grouping,
): WorkloadStatus {
  if (!status.noSurge) return status;
  const isWaiting = chooseStrategy(workload, policy, rules, status).strategy === "surge";
  return status.noSurge.at < Math.max(restart.lastEditAt, isWaiting ? sweptAt : 0)
    ? { ...status, noSurge: undefined }
    : status;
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

/** The id of the change that its replacements are, or were, for. */
export function changeOf({ missed, status, changes }: Group): string {
  return (missed ?? changes.find(({ id }) => id === status?.change) ?? changes.at(-1))?.id ?? "";
}

export function describeGroup({ workload }: Group): string {
  return workload ? describe(workload) : "the Pods with no workload";
}

/** Stands for the workload of the Pods that have none, so that they too have a place for their status. */
export const NO_WORKLOAD = { apiVersion: "v1", kind: "Pod", name: "", uid: "" } as const;

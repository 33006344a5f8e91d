import { keyOf } from "../../../platform/kubernetes/resources.ts";
import type { Policy } from "../../annotations/object.ts";
import type { ObjectRef, Pod, Rules, StrategyName, Workload } from "../../model.ts";
import type { Change, Restart } from "../../state/object-record.ts";
import { othersIn, statusIn, type WorkloadStatus } from "../../state/workload-record.ts";
import { predates } from "../change/cutoff.ts";
import { isSpared } from "../change/revert.ts";
import { type Skip, skipReason } from "../pods/skips.ts";
import { missedChange, predatesRestart, reachOf } from "../pods/staleness.ts";
import { NO_WORKLOAD, podsByWorkload, type Targets } from "../pods/targets.ts";
import { chooseStrategy } from "./strategies/choice.ts";
import { STRATEGIES } from "./strategies/strategies.ts";
import type { Strategy } from "./strategies/strategy.ts";
import type { WorkloadRestart } from "./workload-restart.ts";

export interface Survey {
  ref: ObjectRef;
  restart: Restart;
  changes: Change[];
  policy: Policy;
  rules: Rules;
  /** When the sweep that has led to this reconcile came, if one has. */
  sweptAt?: number | undefined;
}

/** Finds the stale Pods, and groups them with the rest of their workloads. Unfinished workloads are kept. */
export function surveyWorkloads(
  targets: Targets,
  survey: Survey,
): { members: WorkloadRestart[]; finished: WorkloadStatus[]; skips: Skip[] } {
  const { ref, restart, changes, policy, rules } = survey;
  const members: WorkloadRestart[] = [];
  const skips: Skip[] = [];
  for (const [workload, pods] of podsByWorkload(targets)) {
    const { uid } = workload ?? NO_WORKLOAD;
    const record = targets.records.get(uid);
    const stored = statusIn(record, ref, restart.id) ?? listedStatus(restart, uid);
    const unfinished =
      stored?.finishedAt === undefined ? stored && withoutOldRoom(stored, workload, survey) : undefined;
    const choice = chooseStrategy(workload, policy, rules, unfinished);
    const sorted = sortPods(pods, workload, STRATEGIES[choice.strategy], survey);
    skips.push(...sorted.skips);
    const { stale, fresh, missed } = sorted;
    if (stale.length === 0 && !unfinished) continue;

    const others = othersIn(record, ref);
    // What another object's content has broken, this one's change may mend.
    const hasFailedOthers = others.some(([, { failedFor }]) => failedFor !== undefined);
    const isSuperseded = (pod: Pod): boolean =>
      (restart.firstCutoff !== undefined && !predates(pod, restart.firstCutoff)) ||
      (hasFailedOthers && pod.trouble !== undefined);
    members.push({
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
      record,
      status: unfinished && withoutOldBackoff(unfinished, choice.strategy, restart),
      haltedBy: others.find(([other, status]) => status.halted && isStillHalted(targets, other, status))?.[0],
    });
  }
  const open = new Set(members.map(({ workload }) => workload?.uid));
  const finished = [...targets.records]
    .flatMap(([uid, record]) => (open.has(uid) ? [] : (statusIn(record, ref, restart.id) ?? [])))
    .filter(({ finishedAt }) => finishedAt !== undefined);
  return {
    members: members.sort((a, b) => ((a.workload?.name ?? "") < (b.workload?.name ?? "") ? -1 : 1)),
    finished,
    skips,
  };
}

function sortPods(
  pods: Pod[],
  workload: Workload | undefined,
  { replaces }: Strategy,
  { restart, changes, policy }: Survey,
): Pick<WorkloadRestart, "stale" | "fresh" | "missed"> & { skips: Skip[] } {
  const [stale, fresh, skips]: [Pod[], Pod[], Skip[]] = [[], [], []];
  const hasExempt = pods.some((pod) => pod.exempt && !pod.terminating);
  let newest = -1;
  for (const pod of pods.filter(({ terminating }) => !terminating)) {
    // A rollout replaces them all anyway.
    const unspared = changes.filter((change) => replaces === "all" || !isSpared(pod, change, policy));
    const missed = missedChange(pod, reachOf(pod, policy, workload?.spec?.optedIn), unspared);
    const reason = missed && skipReason(pod, workload, replaces, hasExempt);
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
  { restart, policy, rules, sweptAt = 0 }: Survey,
): WorkloadStatus {
  if (!status.noSurge) return status;
  const isWaiting = STRATEGIES[chooseStrategy(workload, policy, rules, status).strategy].detaches;
  return status.noSurge.at < Math.max(restart.lastEditAt, isWaiting ? sweptAt : 0)
    ? { ...status, noSurge: undefined }
    : status;
}

/** A release that keeps no progress in the workload's Lease names the workload in the object's record. */
function listedStatus({ id = "", workloads }: Restart, uid: string): WorkloadStatus | undefined {
  const listed = workloads.find((each) => each.uid === uid);
  return listed && { restart: id, rolledFor: listed.rolledFor };
}

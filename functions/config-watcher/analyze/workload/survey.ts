import { keyOf } from "../../../platform/kubernetes/resources.ts";
import type { Policy } from "../../annotations/object.ts";
import type { Content, ObjectRef, Pod, Rules, StrategyName, Workload } from "../../model.ts";
import type { Change, Restart } from "../../state/object-record.ts";
import { othersIn, statusIn, type WorkloadRecord, type WorkloadStatus } from "../../state/workload-record.ts";
import { withIgnoredKeys } from "../change/changes.ts";
import { predates } from "../change/cutoff.ts";
import { isSpared } from "../change/revert.ts";
import { type Skip, skipReason } from "../pods/skips.ts";
import { missedChange, predatesRestart, reachOf, readsContent } from "../pods/staleness.ts";
import { NO_WORKLOAD, podsByWorkload, restartKey, type Targets } from "../pods/targets.ts";
import { verdictOn } from "../pods/verdict.ts";
import { inputsOf, referenceTo, versionsOf } from "./inputs.ts";
import { circumstancesOf, withoutOldObstacles } from "./obstacles.ts";
import { withPhase } from "./phase.ts";
import { type Choice, chooseStrategy, wantedFor } from "./strategies/choice.ts";
import { STRATEGIES } from "./strategies/strategies.ts";
import type { Strategy } from "./strategies/strategy.ts";
import type { WorkloadRestart, WorkloadState } from "./workload-restart.ts";

export interface Survey {
  ref: ObjectRef;
  /** Undefined if the object is gone. */
  content: Content | undefined;
  resourceVersion: string | undefined;
  /** Nodes do not follow its changes. */
  isImmutable: boolean;
  restart: Restart;
  changes: Change[];
  policy: Policy;
  rules: Rules;
  /** When the sweep that has led to this reconcile came, if one has. */
  sweptAt?: number | undefined;
}

/** The workloads that a restart concerns, by name: those that lack a change, the unfinished, and the failing. */
export function surveyWorkloads(
  targets: Targets,
  survey: Survey,
  now: number,
): { members: WorkloadRestart[]; finished: WorkloadStatus[]; skips: Skip[] } {
  const { ref, restart } = survey;
  const members: WorkloadRestart[] = [];
  const skips: Skip[] = [];
  for (const [workload, pods] of podsByWorkload(targets)) {
    const state = stateOf(workload, pods, targets, survey, now);
    skips.push(...state.skips);
    if (state.missed || state.status) members.push(withPhase(state, now));
  }
  const open = new Set(members.map(({ workload }) => (workload ?? NO_WORKLOAD).uid));
  const finished: WorkloadStatus[] = [];
  for (const [uid, record] of targets.records) {
    const status = open.has(uid) ? undefined : statusIn(record, ref, restart.id);
    if (status?.finishedAt !== undefined) finished.push(status);
    // Deleting a workload does not clear its failure.
    else if (record?.owner && status?.failedFor === survey.changes.at(-1)?.id)
      members.push(withPhase(stateOf({ ...record.owner, spec: undefined }, [], targets, survey, now), now));
  }
  members.sort((a, b) => ((a.workload?.name ?? "") < (b.workload?.name ?? "") ? -1 : 1));
  return { members, finished, skips };
}

function stateOf(
  workload: Workload | undefined,
  pods: Pod[],
  targets: Targets,
  survey: Survey,
  now: number,
): WorkloadState {
  const { ref, restart, changes, rules } = survey;
  const { uid } = workload ?? NO_WORKLOAD;
  const { record, others, heldBy } = sharedWith(targets.records.get(uid), workload, ref, targets);
  const stored = statusIn(record, ref, restart.id) ?? listedStatus(restart, uid);
  const policy = { ...survey.policy, ...workload?.spec?.policy, problems: survey.policy.problems };
  const wanted = wantedFor(workload, survey.policy, rules);
  const choose = (status: WorkloadStatus | undefined): Choice =>
    chooseStrategy(wanted, workload, policy, {
      ...circumstancesOf(status, pods, survey),
      ...targets.foreseen?.get(uid),
    });
  const unfinished =
    stored?.finishedAt === undefined ? stored && withoutOldObstacles(stored, choose, survey) : undefined;
  const choice = choose(unfinished);
  const strategy = STRATEGIES[choice.strategy];
  const sorted = sortPods(pods, workload, strategy, survey);
  const byAge: WorkloadState = {
    ...choice,
    ...sorted,
    ...inputsOf(workload, survey, targets),
    versions: versionsOf(workload, survey, targets),
    record,
    others,
    heldBy,
    ref,
    workload,
    policy,
    pods,
    resourceVersion: targets.resourceVersion,
    superseded: [],
    failing: [],
    changes,
    restart,
    change: changeFor(workload, sorted.missed, survey)?.id ?? "",
    status: unfinished,
  };
  const state = strategy.review?.(byAge, stored, now) ?? byAge;

  const isFailing = (pod: Pod): boolean =>
    workload !== undefined && verdictOn(pod, { workload, policy }, now) === "failing";
  // What another object's content has broken, this one's change may mend.
  const hasFailedOthers = others.some(({ failedFor }) => failedFor !== undefined);
  const isSuperseded = (pod: Pod): boolean =>
    (restart.firstCutoff !== undefined && !predates(pod, restart.firstCutoff)) ||
    (hasFailedOthers && isFailing(pod));
  const failing = state.fresh.filter((pod) => isFailing(pod) && readsContent(pod, policy));
  // A finished workload still counts.
  const reopens = !state.missed && failing.length > 0;
  const status = state.status ?? (reopens ? stored && reopened(stored, state) : undefined);
  return {
    ...state,
    superseded: state.stale.filter((pod) => isSuperseded(pod) && !state.fresh.includes(pod)),
    failing,
    status: status && withoutOldBackoff(status, choice.strategy, restart),
  };
}

/** Its rest counts from when it finished. From its beginning, a restart over an hour old would retry without end. */
function reopened(
  { finishedAt, ...status }: WorkloadStatus,
  { change, inputs }: WorkloadState,
): WorkloadStatus {
  return finishedAt === undefined || status.startedAt === undefined
    ? status
    : { ...status, tried: { change, at: finishedAt, inputs } };
}

/** The stale Pods tell, if there are any. A revert may spare them all, and is still what new Pods read. */
function changeFor(
  workload: Workload | undefined,
  missed: Change | undefined,
  { ref, changes, policy }: Survey,
): Change | undefined {
  const isWhole = policy.podDeleteSelector !== undefined || workload?.spec?.optedIn?.whole;
  const read = isWhole ? undefined : referenceTo(ref, workload)?.keys;
  const concerning = changes.filter(
    ({ keys, asked }) => asked || !keys || !read || read.some((key) => keys.includes(key)),
  );
  if (!missed) return concerning.at(-1) ?? changes.at(-1);
  return changes.findLast((each) => each === missed || (each.spares && concerning.includes(each)));
}

function sortPods(
  pods: Pod[],
  workload: Workload | undefined,
  strategy: Strategy,
  { restart, changes, policy }: Survey,
): Pick<WorkloadState, "stale" | "fresh" | "missed" | "skips"> {
  const [stale, fresh, skips]: [Pod[], Pod[], Skip[]] = [[], [], []];
  const hasExempt = pods.some((pod) => pod.exempt && !pod.terminating);
  let newest = -1;
  for (const pod of pods.filter(({ terminating }) => !terminating)) {
    const lacking = changes.filter(
      (change) => !(strategy.isUpToDate?.(pod, change, changes) ?? isSpared(pod, change, policy)),
    );
    const reach = reachOf(pod, policy, workload?.spec?.optedIn);
    const missed = missedChange(pod, reach, lacking);
    const isLeftOut = !missed && missedChange(pod, reach, lacking.map(withIgnoredKeys)) !== undefined;
    const skip = missed || isLeftOut ? skipReason(pod, workload, strategy.replaces, hasExempt) : undefined;
    const reason = skip ?? (isLeftOut ? "KeysIgnored" : undefined);
    if (reason) skips.push({ pod, workload, reason });
    else if (missed) {
      stale.push(pod);
      newest = Math.max(newest, changes.indexOf(missed));
    } else if (!predatesRestart(pod, restart)) fresh.push(pod);
  }
  return { stale, fresh, skips, missed: changes[newest] };
}

/** A status counts only while its object's record bears it out. One that has not been checked yet does. */
function sharedWith(
  stored: WorkloadRecord | undefined,
  workload: Workload | undefined,
  own: ObjectRef,
  targets: Targets,
): Pick<WorkloadState, "record" | "others" | "heldBy"> {
  const all = othersIn(stored, own).map(([ref, status]) => ({
    ref,
    status,
    fate: targets.others.get(restartKey(ref, status)) ?? "holding",
  }));
  const ended = all.filter(({ fate }) => fate === "ended").map(({ ref }) => keyOf(ref));
  const restarts = Object.fromEntries(
    Object.entries(stored?.restarts ?? {}).filter(([key]) => !ended.includes(key)),
  );
  return {
    record: stored && { ...stored, restarts },
    others: all.filter(({ fate }) => fate === "running" || fate === "holding").map(({ status }) => status),
    heldBy: all.find(
      ({ ref, status, fate }) =>
        fate === "holding" && status.halted && (!status.reads || referenceTo(ref, workload)),
    )?.ref,
  };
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

/** A release that keeps no progress in the workload's Lease names the workload in the object's record. */
function listedStatus({ id = "", workloads }: Restart, uid: string): WorkloadStatus | undefined {
  const listed = workloads.find((each) => each.uid === uid);
  return listed && { restart: id, rolledFor: listed.rolledFor };
}

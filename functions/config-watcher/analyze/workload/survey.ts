import { isOlderVersion } from "../../../platform/kubernetes/resource-version.ts";
import { describe, keyOf } from "../../../platform/kubernetes/resources.ts";
import type { ObjectRef, Pod, StrategyName, Workload } from "../../model.ts";
import { isRecheck, pendingIn, type Version } from "../../state/object-record.ts";
import { othersIn, statusIn, type WorkloadRecord, type WorkloadStatus } from "../../state/workload-record.ts";
import type { Timeline } from "../change/timeline.ts";
import { isEdit } from "../change/versions.ts";
import { type Skip, skipReason } from "../pods/skips.ts";
import { bornOn, concerningVersion, isStale, type Reach, reachOf, readsContent } from "../pods/staleness.ts";
import { shortestStart, withTimeToStart } from "../pods/start-up.ts";
import { podsByWorkload, type Targets } from "../pods/targets.ts";
import { verdictOn } from "../pods/verdict.ts";
import { inputsOf, referenceTo } from "./inputs.ts";
import { begunWith, constraintsOf, withoutOldObstacles } from "./obstacles.ts";
import { withPhase } from "./phase.ts";
import { type Choice, chooseStrategy, wantedFor } from "./strategies/choice.ts";
import { STRATEGIES } from "./strategies/strategies.ts";
import type { Strategy } from "./strategies/strategy.ts";
import { isTriedByOthers } from "./trial.ts";
import { positionOf, type Survey, type WorkloadRestart, type WorkloadState } from "./workload-restart.ts";

/** The workloads that a restart concerns, by name, and the statuses of those that it has finished with. */
export function surveyWorkloads(
  targets: Targets,
  survey: Survey,
  now: number,
): { workloads: WorkloadRestart[]; finished: WorkloadStatus[]; skips: Skip[]; isCallOwed: boolean } {
  const { ref, timeline } = survey;
  const live = podsByWorkload(targets);
  const liveUids = new Set([...live.keys()].map(({ uid }) => uid));
  const unread = [...targets.records].flatMap(([uid, each]) => {
    const status = liveUids.has(uid) ? undefined : statusIn(each, ref, timeline.pending);
    return status && each?.owner ? { owner: each.owner, status } : [];
  });
  // Deleting a workload does not clear its failure, though an edit does. One that is recreated under its name takes its place.
  const failed = unread.filter(({ status }) => isStillFailed(status, timeline));
  const inherited = new Map(
    failed.map(({ owner, status }) => [describe(owner), { ...status, startedAt: undefined }]),
  );
  const finished = unread.filter(({ status }) => status.finishedAt !== undefined);
  const names = new Set([...live.keys(), ...finished.map(({ owner }) => owner)].map(describe));
  for (const { owner } of failed)
    if (!names.has(describe(owner))) live.set({ ...owner, spec: undefined }, []);

  const states = [...live].map(([workload, pods]) =>
    stateOf(workload, pods, inherited.get(describe(workload)), targets, survey, now),
  );
  const open = new Set(states.filter((each) => hasPart(each, survey, now)));
  const stored = states.flatMap((each) =>
    open.has(each) ? [] : (statusIn(each.record, ref, timeline.pending) ?? []),
  );
  return {
    workloads: [...open].map((each) => withPhase(each, now)).sort((a, b) => (a.name < b.name ? -1 : 1)),
    finished: [...finished.map(({ status }) => status), ...stored],
    skips: states.flatMap(({ skips }) => skips),
    isCallOwed: states.some((each) => STRATEGIES[each.strategy].owesCall?.(each)),
  };
}

/** For a workload that is gone: no key that counted for it has been edited since it failed. */
function isStillFailed({ finishedAt, trial }: WorkloadStatus, timeline: Timeline): boolean {
  if (finishedAt !== undefined || trial?.result?.is !== "failed") return false;
  const edit = concerningVersion({ keys: trial.keys, optional: true }, timeline);
  return (edit?.at ?? 0) <= trial.result.at;
}

/** A finished workload has a part again if it fails. So has one with no result, once something else tries the content on it. */
function hasPart(workload: WorkloadState, { record }: Survey, now: number): boolean {
  const { isBehind, status, failing, spec, timeline, strategy } = workload;
  if (isBehind || STRATEGIES[strategy].isBusy?.(workload, now)) return true;
  if (status && (status.finishedAt === undefined || failing.length > 0 || status.blockers?.length))
    return true;
  if (status?.trial?.result) return false;
  if (!spec || spec.policy.skipRestart || !timeline.pending.some(isEdit)) return false;
  return isRecheck(record) ? failing.length > 0 : isTriedByOthers(workload);
}

function stateOf(
  workload: Workload,
  listed: Pod[],
  inherited: WorkloadStatus | undefined,
  targets: Targets,
  survey: Survey,
  now: number,
): WorkloadState {
  const { ref, config, timeline, rules } = survey;
  const { record, others } = withoutLeftovers(targets.records.get(workload.uid), ref, targets);
  const stored = statusIn(record, ref, timeline.pending) ?? inherited;
  const usualStart =
    stored?.trial?.usualStart ??
    shortestStart(listed.filter((pod) => !bornOn(pod, timeline))) ??
    others.find(({ trial }) => trial?.usualStart !== undefined)?.trial?.usualStart;
  const pods = listed.map((pod) => withTimeToStart(pod, usualStart));
  const reaches = reachesOf(workload, pods, survey);
  const versions = new Set(reaches.map((reach) => concerningVersion(reach, timeline)));
  const concerning = timeline.pending.findLast((each) => versions.has(each));
  const version = concerning ?? timeline.pending[positionOf(timeline, stored?.version)] ?? timeline.newest;
  const policy = { ...survey.policy, ...workload.spec?.policy, problems: survey.policy.problems };
  const wanted = wantedFor(workload, survey.policy, rules);
  const constraints = constraintsOf(workload, pods, survey);
  const choose = (status: WorkloadStatus | undefined): Choice =>
    chooseStrategy(wanted, workload, policy, {
      ...constraints,
      begun: begunWith(workload, status, pods, timeline),
      obstacles: { ...status?.obstacles, ...targets.foreseen?.get(workload.uid) },
    });
  // For a later version, a workload that had finished begins at the gates again.
  const isOver = stored?.finishedAt !== undefined && stored.version !== version.id;
  const status = stored && !isOver ? withoutOldObstacles(stored, choose, survey) : undefined;
  const choice = choose(status);
  const strategy = STRATEGIES[choice.strategy];
  const sorted = sortPods(concerning || status ? pods : [], workload, strategy, survey);
  const byAge: WorkloadState = {
    ...workload,
    ...choice,
    ...sorted,
    ...inputsOf(workload, ref, config, targets.others),
    ref,
    policy,
    timeline,
    restart: survey.record.restart,
    version,
    reaches,
    isConcerned: concerning !== undefined,
    isBehind: sorted.stale.length > 0,
    hasFailed: status?.trial?.version === version.id && status.trial.result?.is === "failed",
    pods,
    usualStart,
    listVersion: targets.resourceVersion,
    superseded: sorted.stale.filter((pod) => bornOn(pod, timeline)),
    failing: [],
    record,
    status: status && withoutOldBackoff(status, choice.strategy, timeline.newest),
    others,
  };
  const state = strategy.review?.(byAge, now) ?? byAge;
  const isFailing = (pod: Pod): boolean =>
    verdictOn(pod, state, now) === "failing" && readsContent(pod, policy);
  return { ...state, failing: workload.uid ? state.fresh.filter(isFailing) : [] };
}

/** By its Pods and by its template, which is all that there is to go by while it has no Pods. */
function reachesOf(workload: Workload, pods: Pod[], { ref, policy }: Survey): Reach[] {
  const selected = pods.length === 0 && policy.podDeleteSelector !== undefined && !workload.spec?.jobs;
  const readers = [...pods, { selected, reads: referenceTo(ref, workload) }];
  return readers.map((reader) => reachOf(reader, policy, workload.spec?.optedIn));
}

function sortPods(
  pods: Pod[],
  workload: Workload,
  { replaces, followsFiles }: Strategy,
  { record, config, timeline, policy }: Survey,
): Pick<WorkloadState, "stale" | "leaving" | "fresh" | "skips"> {
  const [stale, leaving, fresh, skips]: [Pod[], Pod[], Pod[], Skip[]] = [[], [], [], []];
  const hasExempt = pods.some((pod) => pod.exempt && !pod.terminating);
  const staleness = { timeline, followsFiles, writes: config?.writes ?? new Map() };
  for (const pod of pods) {
    const isOld = isStale(pod, reachOf(pod, policy, workload.spec?.optedIn), staleness);
    if (pod.terminating) leaving.push(...(isOld ? [pod] : []));
    else if (!isOld) fresh.push(...(bornOn(pod, timeline) ? [pod] : []));
    // A recheck replaces no Pod, such as one that a wider selector has named since, unless its reload has started over.
    else if (
      !isRecheck(record) ||
      (pod.note?.state === "refreshing" && positionOf(timeline, pod.note.change) >= 0)
    ) {
      const reason = skipReason(pod, workload, replaces, hasExempt);
      if (reason) skips.push({ pod, workload, reason });
      else stale.push(pod);
    }
  }
  return { stale, leaving, fresh, skips };
}

/** Another object's status counts only while that object's record bears it out. One that has not been checked yet does. */
function withoutLeftovers(
  stored: WorkloadRecord | undefined,
  own: ObjectRef,
  { others }: Targets,
): Pick<WorkloadState, "record" | "others"> {
  const all = othersIn(stored, own).map(([ref, status]) => {
    const other = others.get(keyOf(ref));
    // That record may be older than the Lease, and so lack a version, or a failure that its recheck has just found.
    const { recheck, resourceVersion = status.version } = other?.record ?? {};
    const mayBeNewer = recheck !== undefined || isOlderVersion(resourceVersion, status.version);
    const hasEnded = other !== undefined && !mayBeNewer && !statusIn(stored, ref, pendingIn(other.record));
    return { key: keyOf(ref), status, hasEnded, isGone: other?.record?.goneAt !== undefined };
  });
  const ended = all.flatMap(({ key, hasEnded }) => (hasEnded ? key : []));
  const restarts = Object.entries(stored?.restarts ?? {}).filter(([key]) => !ended.includes(key));
  return {
    record: stored && { ...stored, restarts: Object.fromEntries(restarts) },
    others: all.flatMap(({ status, hasEnded, isGone }) => (hasEnded || isGone ? [] : status)),
  };
}

/** An edit, or another strategy, deserves a try of its own. */
function withoutOldBackoff(status: WorkloadStatus, strategy: StrategyName, newest: Version): WorkloadStatus {
  const { backoff } = status;
  const isOld = backoff && (backoff.triedAt < newest.at || backoff.strategy !== strategy);
  return isOld ? { ...status, backoff: undefined } : status;
}

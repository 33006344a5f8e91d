import { isDeepStrictEqual } from "node:util";
import { formatTime, HOUR, MINUTE, SECOND } from "../../../../platform/duration.ts";
import { isLive, isReady, type Pod, shortUid } from "../../../model.ts";
import type { ReloadProgress, Trial } from "../../../state/workload-record.ts";
import { withCrashesSince } from "../../pods/start-up.ts";
import { availableIn } from "../capacity.ts";
import { describeWorkload, positionOf, type WorkloadState } from "../workload-restart.ts";
import { isRefusal, meaningOfMiss } from "./reload-answers.ts";

// How far a reload has got. A Pod's note only excuses that Pod. What lets others follow is kept in the workload's trial.

/** Nothing shows that a Pod's files have arrived, so it is called once more after this long. So is one that has refused. */
export const SECOND_CALL_AFTER = 2 * MINUTE;

/** How long the first Pod must stay Ready after its call. */
export const FIRST_STAYS_READY = 10 * SECOND;
/** A default probe notices a hung app within 31 s. A Pod that is still Ready this long into its call is only slow. */
export const SILENT_AFTER = 40 * SECOND;

function trialOf({ status, version }: WorkloadState): Trial | undefined {
  return status?.trial?.version === version.id ? status.trial : undefined;
}

export function progressOf(workload: WorkloadState): ReloadProgress {
  return trialOf(workload)?.reload ?? {};
}

/** Those that have reloaded on a pending version, and are not stale again. */
export function reloadedPods({ pods, stale, timeline }: WorkloadState): Pod[] {
  const behind = new Set(stale);
  return pods.filter(
    (pod) =>
      isLive(pod) &&
      pod.note?.state !== "refreshing" &&
      positionOf(timeline, pod.note?.change) >= 0 &&
      !behind.has(pod),
  );
}

/** Its app loads a change by itself, whatever the gates say. */
export function watchesFiles({ spec }: WorkloadState): boolean {
  return spec?.policy.reload?.by === "watch";
}

/**
 * Those that may have loaded that version, by themselves or in a reload for another object, and have turned unready since.
 * Without a probe, Ready flaps with each old crash too.
 */
export function fallenByFiles(workload: WorkloadState, { at, writtenAt = at } = workload.version): Pod[] {
  const hasFallen = ({ hasProbe, createdAt, unreadySince = 0 }: Pod): boolean =>
    hasProbe && createdAt + SECOND < unreadySince && unreadySince > writtenAt;
  const mayHaveLoaded = ({ refreshedAt = 0 }: Pod): boolean =>
    watchesFiles(workload) || refreshedAt > writtenAt;
  return workload.stale.filter((pod) => mayHaveLoaded(pod) && hasFallen(pod));
}

/** Has the Pods that have reloaded count as new ones do, for the content and against it. */
export function reviewReload(surveyed: WorkloadState, now: number): WorkloadState {
  const workload = withRefusal(withFirstPod(withReloadedPods(surveyed), now), now);
  const { pods, stale, inputs } = workload;
  const work = { reloaded: stale.length + reloadedPods(workload).length };
  const refused = progressOf(workload).refused ?? latestRefusal(workload);
  if (!refused) return { ...workload, work };
  const isStillThere = pods.some((pod) => isLive(pod) && shortUid(pod) === refused.pod);
  const hasSameInputs = isDeepStrictEqual(trialOf(workload)?.inputs ?? inputs, inputs);
  const retryAt = hasSameInputs ? refused.at + (refused.times > 1 ? HOUR : SECOND_CALL_AFTER) : 0;
  const retry = isStillThere && retryAt > now ? ` It is tried again at ${formatTime(retryAt)}.` : "";
  const message = `${describeWorkload(workload)} refused to reload: ${refused.message}. No Pod is restarted, since a new one would read the same files. See why with kubectl logs, and fix or revert the content.${retry}`;
  return { ...workload, work, failure: { message, retryAt } };
}

/** The trial keeps the latest refusal, until that Pod accepts a call, or has gone and another is available on the content. */
function withRefusal(workload: WorkloadState, now: number): WorkloadState {
  const { pods, fresh, inputs } = workload;
  const { refused: before } = progressOf(workload);
  const refuser = pods.find((pod) => isLive(pod) && shortUid(pod) === before?.pod);
  const { state = "refreshing", at = 0, miss } = refuser?.note ?? {};
  const isOver = refuser
    ? state !== "refreshing" && !miss && at > (before?.at ?? 0)
    : availableIn(workload, now, fresh) > 0;
  const standing = isOver ? undefined : before;
  const refused = latestRefusal(workload, standing);
  if (refused) return withProgress(workload, { refused }, { inputs });
  return before && isOver ? withProgress(workload, { refused: undefined }, { result: undefined }) : workload;
}

/** The newest that a Pod's note tells of, if it is later than the one that is known. */
function latestRefusal(
  workload: WorkloadState,
  known?: ReloadProgress["refused"],
): ReloadProgress["refused"] {
  const { stale, version } = workload;
  const [latest] = [...stale.filter(({ note }) => note?.change === version.id), ...reloadedPods(workload)]
    .flatMap((pod) => (pod.note?.miss && isRefusal(pod.note.miss) ? { ...pod.note.miss, pod } : []))
    .sort((a, b) => b.at - a.at);
  if (!latest || latest.at <= (known?.at ?? 0)) return undefined;
  const { pod, at } = latest;
  // Pods that were called together refuse together, and that is one time.
  const isAgain = known !== undefined && (known.pod === shortUid(pod) || at - known.at >= SECOND_CALL_AFTER);
  const message = `Pod ${pod.name} ${meaningOfMiss(latest).says}`;
  return { pod: shortUid(pod), message, at, times: (known?.times ?? 1) + Number(isAgain) };
}

/** They count once the first Pod has passed. One that was unready or crashing before says nothing of the content. */
function withReloadedPods(workload: WorkloadState): WorkloadState {
  const { passed, first } = progressOf(workload);
  if (!passed) return workload;
  const wasUnhealthy = (trialOf(workload)?.unavailableBefore ?? 0) > 0;
  const counts = (pod: Pod): boolean =>
    !(wasUnhealthy && pod.crashesSince !== undefined) &&
    (isReady(pod) || (pod.unreadySince ?? 0) + SECOND > (first?.at ?? 0));
  const born = new Set(workload.fresh);
  const reloaded = reloadedPods(workload).filter((pod) => counts(pod) && !born.has(pod));
  const asNew = new Map(reloaded.map((pod) => [pod, withCrashesSince(pod, first?.at ?? 0)]));
  const pods = workload.pods.map((pod) => asNew.get(pod) ?? pod);
  return { ...workload, pods, fresh: [...workload.fresh, ...asNew.values()] };
}

/** The first Pod is judged as if it had started with its reload, and had no probe that could vouch for it sooner. */
function withFirstPod(workload: WorkloadState, now: number): WorkloadState {
  const { first, passed } = progressOf(workload);
  const pod = workload.pods.find((each) => isLive(each) && shortUid(each) === first?.pod);
  if (!first || !pod || passed || pod.note?.change !== workload.version.id) return workload;
  const acceptedAt = pod.note.state === "refreshing" ? undefined : pod.note.at;
  // A value that hangs or kills the app gets no answer, and must reach no second Pod either.
  const hasFallen = first.wasReady && !isReady(pod) && !pod.nodeLost;
  if (!hasFallen && (acceptedAt === undefined || !(isReady(pod) || pod.nodeLost))) return workload;

  // A failure is not cleared beside a Pod that has been crashing since the workload began.
  const since = workload.hasFailed ? (workload.status?.startedAt ?? first.at) : first.at;
  const asNew: Pod = {
    ...withCrashesSince(pod, since),
    readySince: pod.readySince && Math.max(pod.readySince, Math.max(acceptedAt ?? 0, first.at) - SECOND),
    hasProbe: false,
  };
  const swap = (pods: Pod[]): Pod[] => pods.map((each) => (each === pod ? asNew : each));
  return {
    ...(availableIn(workload, now, [asNew]) > 0 ? withProgress(workload, { passed: true }) : workload),
    pods: swap(workload.pods),
    stale: swap(workload.stale),
    superseded: workload.superseded.filter((each) => each !== pod),
    fresh: [...workload.fresh.filter((each) => each !== pod), asNew],
  };
}

function withProgress(
  workload: WorkloadState,
  fields: ReloadProgress,
  ofTrial?: Partial<Trial>,
): WorkloadState {
  const { status } = workload;
  const trial = trialOf(workload);
  if (!status || !trial) return workload;
  return {
    ...workload,
    status: { ...status, trial: { ...trial, ...ofTrial, reload: { ...trial.reload, ...fields } } },
  };
}

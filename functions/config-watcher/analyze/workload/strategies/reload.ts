import { soonestAfter } from "../../../../platform/clock.ts";
import { SECOND } from "../../../../platform/duration.ts";
import { describe } from "../../../../platform/kubernetes/resources.ts";
import { count } from "../../../../platform/phrases.ts";
import { quote } from "../../../../platform/printable.ts";
import {
  declaredPort,
  isReady,
  type Mount,
  type Pod,
  readyFirst,
  type Reload,
  type ReloadNote,
  shortUid,
} from "../../../model.ts";
import type { WorkloadRecord } from "../../../state/workload-record.ts";
import { isRollingOut } from "../../pods/availability.ts";
import { isBroken } from "../../pods/verdict.ts";
import { urgentPods } from "../urgency.ts";
import type { MayReplace, WorkloadRestart } from "../workload-restart.ts";
import { isRefusal, TO_RELOAD } from "./reload-answers.ts";
import { claimCalls, missOf, obstacleToReload, retryAt, runningCall } from "./reload-calls.ts";
import { progressOf, reviewReload, SILENT_AFTER } from "./reload-progress.ts";
import { whoseTurn } from "./reload-turns.ts";
import { dueForSecondCall, owedSecondCall, secondCalls, startsOver } from "./second-call.ts";
import type { Action, Strategy, StrategyPlan, Verdict } from "./strategy.ts";
import { planWave, type WavePlan } from "./waves.ts";

/** A kubelet that was hurried was seen to refresh its volumes within 2.5 s. */
const TO_REFRESH = 5 * SECOND;
/** At 8 patches at a time, a slow API server still takes these inside one reconcile. */
const NOTES_AT_ONCE = 200;

/** Hurries the kubelet and tells the app to reread its files: one Pod first, then the rest together. */
export const reloadStrategy: Strategy = {
  needs: [],
  takesCanary: true,
  failsAs: "ReloadFailed",
  replaces: "none",
  atRisk: () => 1,
  followsFiles: true,
  review: reviewReload,
  // Its first Pod may have been called by an instance that has died since. A refused eviction was of another Pod.
  keepsPlace: (workload) =>
    progressOf(workload).first?.wasReady === true && (workload.status?.backoff?.verb ?? "evict") === "evict",
  isBusy: (workload, now) => dueForSecondCall(workload, now).length > 0,
  owesCall: (workload) => owedSecondCall(workload).length > 0,
  summary: ({ work }) =>
    work?.reloaded
      ? { reason: "Reloaded", message: `Reloaded ${count(work.reloaded, "Pod")} in place.` }
      : undefined,
  plan(workload, allowed, now) {
    const { pods, stale, phase, spec, failure } = workload;
    const { reload, reloadSecret } = spec?.policy ?? {};
    if (!reload || phase === "done") return { actions: [], verdicts: [] };
    const problem = pods.map(({ mount }) => mount && problemWith(reload, reloadSecret, mount)).find(Boolean);
    if (problem && stale.length > 0) return refusal(workload, problem);
    const obstacle = obstacleToReload(workload, now);
    if (obstacle) return { actions: [], verdicts: [], met: { reload: obstacle } };

    // The old image may not understand a file that came with the new one.
    const rollingOut = isRollingOut(workload, pods);
    const mayReplace = allowed === "all" && rollingOut ? "broken" : allowed;
    const candidates = clearedPods(workload, mayReplace, now);
    const wave = replaceUnreloadable(workload, mayReplace, candidates.some(isReady), now);
    const cleared = candidates.filter((pod) => !wave.evict.includes(pod));
    const turn = whoseTurn(workload, cleared, now);
    const second = secondCalls(workload, now);
    // A broken Pod serves nobody, so it waits for no other.
    const broken = cleared.filter((pod) => isBroken(pod, now) && !turn.pods.includes(pod));
    const calls = planCalls(
      workload,
      reload,
      {
        first: [...turn.pods, ...broken, ...second.pods.filter(startsOver)],
        second: second.pods.filter((pod) => !startsOver(pod)),
      },
      now,
    );
    const { passed, first } = turn.progress;
    const verdictOn = (pod: Pod): Verdict => {
      if (wave.evict.includes(pod)) return { action: "evict", pod, workload, wave: 1 };
      if (rollingOut) return { action: "wait", pod, workload, reason: "OwnRollout", wave: undefined };
      return { action: "reload", pod, workload, wave: passed || first?.pod === shortUid(pod) ? 1 : 2 };
    };
    const actions: Action[] = [{ verb: "evict", pods: wave.evict }, ...calls.actions];
    return {
      actions: actions.filter((action) => action.pods.length > 0),
      verdicts: stale.map(verdictOn),
      claim: { ...wave.claim, calling: calls.calling },
      reload: turn.progress,
      requeueAt: soonestAfter(now, [
        calls.requeueAt,
        turn.endsAt,
        second.requeueAt,
        wave.requeueAt,
        failure?.retryAt,
      ]),
    };
  },
};

/** What is wrong with the annotations, for Pods like this one. */
function problemWith(
  reload: Reload,
  secret: string | undefined,
  { containers, ports, hostNetwork, secrets }: Mount,
): string | undefined {
  if (reload.by === "exec" && reload.container !== undefined && !containers.includes(reload.container))
    return `reload annotation names the container ${quote(reload.container)}, and its Pods run ${containers.join(", ")}. Name one of those.`;
  if (reload.by !== "http") return undefined;
  if (hostNetwork)
    return "reload annotation would call the node, since its Pods use hostNetwork. Reload it by exec instead.";
  if (secret !== undefined && !secrets.includes(secret))
    return "reloadSecret names a Secret that its Pods do not refer to. Name one that they mount or have in env.";
  return declaredPort(ports, reload.port) !== undefined
    ? undefined
    : `reload annotation names the port ${reload.port}, which its Pods do not declare. Add it to a container's ports, or name one that is there.`;
}

function refusal(workload: WorkloadRestart, problem: string): StrategyPlan {
  const reason = "InvalidAnnotation";
  return {
    actions: [],
    verdicts: workload.stale.map((pod) => ({ action: "wait", pod, workload, reason, wave: undefined })),
    held: true,
    blockers: [{ reason, message: `${describe(workload)}: its ${problem}`, workloads: [workload] }],
  };
}

/**
 * A Pod that crashes, is broken and does not answer, or is on a dead node serves nobody, so it is replaced. If it was so
 * before the change, its replacement may fail too. Then it goes last, and one that crashes is left to its next start,
 * if that comes in time.
 */
function replaceUnreloadable(
  workload: WorkloadRestart,
  mayReplace: MayReplace,
  hasSoundLeft: boolean,
  now: number,
): WavePlan {
  const { pods, stale, fresh, superseded, failure, wasUnhealthy, spec } = workload;
  const isSilent = (pod: Pod): boolean => {
    const call = runningCall(workload, pod, now);
    return call ? now - call.at >= SILENT_AFTER : missOf(workload, pod) !== undefined;
  };
  const isOutOfReach = (pod: Pod): boolean => {
    const { at = 0, since = 0 } = missOf(workload, pod) ?? {};
    return at - since >= TO_RELOAD;
  };
  const isLeftCrashing = wasUnhealthy && pods.some(isReady);
  const goes = (pod: Pod): boolean => {
    if (isReady(pod) || fresh.includes(pod)) return false;
    const isOurs = !wasUnhealthy || superseded.includes(pod);
    if (pod.trouble !== undefined) return isOurs || !isLeftCrashing || isOutOfReach(pod);
    return (pod.nodeLost || (isBroken(pod, now) && isSilent(pod))) && (isOurs || !hasSoundLeft);
  };
  const evict = (going: Pod[], urgent: Pod[], allowed: MayReplace): WavePlan =>
    planWave(
      { ...workload, stale: going, superseded: urgent },
      // Under `OnDelete` a replacement could be an upgrade.
      spec?.onDelete || failure ? "none" : allowed,
      now,
      () => ({ detached: 0, all: 0 }),
    );
  // A first Pod that fell and takes no call may never have loaded the content. Only a replacement can tell.
  const lost = workload.failing.filter((pod) => stale.includes(pod) && !isReady(pod) && isOutOfReach(pod));
  return lost.length > 0
    ? evict(lost, lost, "superseded")
    : evict(stale.filter(goes), superseded.filter(goes), mayReplace);
}

/** A first Pod that fell before its call still gets it. Nothing else could clear the failure. */
function clearedPods(workload: WorkloadRestart, mayReplace: MayReplace, now: number): Pod[] {
  const { stale, phase, failure, version } = workload;
  // A reload need not wait for a Pod to become available, so one that serves passes no gate.
  const urgent = mayReplace === "none" ? [] : urgentPods(workload, now).filter((pod) => !isReady(pod));
  const first = phase === "failed" && !failure ? progressOf(workload).first?.pod : undefined;
  const hasFallen = (pod: Pod): boolean =>
    shortUid(pod) === first &&
    pod.note?.change === version.id &&
    !(isReady(pod) && isRollingOut(workload, workload.pods));
  return stale
    .filter(
      (pod) =>
        mayReplace === "all" ||
        urgent.includes(pod) ||
        hasFallen(pod) ||
        (mayReplace === "broken" && isBroken(pod, now)),
    )
    .filter(({ nodeLost }) => !nodeLost)
    .sort((a, b) => readyFirst(a, b) || (a.name < b.name ? -1 : 1));
}

/** For a first call, the Pod's files are refreshed and waited for. Nothing is written to a Pod while it is being called. */
function planCalls(
  workload: WorkloadRestart,
  reload: Reload,
  turn: { first: Pod[]; second: Pod[] },
  now: number,
): { actions: Action[]; calling: WorkloadRecord["calling"]; requeueAt: number } {
  const { pods, version, spec } = workload;
  const isIdle = (pod: Pod): boolean => !runningCall(workload, pod, now);
  const callAt = (pod: Pod): number => {
    const { note } = pod;
    const miss = missOf(workload, pod);
    if (note?.state !== "refreshing" || note.change !== version.id || (miss ?? note).at > now)
      return Infinity;
    // A refusal is tried again from the start, since the files that have mended it may not have arrived.
    if (isRefusal(miss)) return Infinity;
    return miss ? retryAt(pod, miss) : note.at + TO_REFRESH;
  };
  const noteOf = (state: ReloadNote["state"]): ReloadNote => ({ change: version.id, state, at: now });
  const first = turn.first.filter(isIdle);
  const due = first.filter((pod) => callAt(pod) <= now);
  // A container that is not running will read the new files when it starts.
  const needsCall = ({ firstReadAt }: Pod): boolean => reload.by !== "watch" && firstReadAt !== undefined;
  const claimed = claimCalls(workload, [...due.filter(needsCall), ...turn.second.filter(isIdle)], now);
  const notes = (targets: Pod[], state: ReloadNote["state"]): Action => ({
    verb: "note",
    pods: targets.slice(0, NOTES_AT_ONCE),
    note: noteOf(state),
  });
  const calls = (targets: Pod[], state: ReloadNote["state"]): Action[] =>
    reload.by === "watch"
      ? []
      : [{ verb: "reload", pods: targets, reload, secret: spec?.policy.reloadSecret, note: noteOf(state) }];
  const isFirst = ({ note }: Pod): boolean => note?.state === "refreshing";
  const running = pods.flatMap((pod) => runningCall(workload, pod, now) ?? []);
  return {
    actions: [
      ...calls(claimed.pods.filter(isFirst), "reloaded"),
      ...calls(
        claimed.pods.filter((pod) => !isFirst(pod)),
        "rechecked",
      ),
      notes(
        due.filter((pod) => !needsCall(pod)),
        "reloaded",
      ),
      notes(
        first.filter((pod) => callAt(pod) === Infinity),
        "refreshing",
      ),
    ],
    calling: claimed.calling,
    requeueAt: soonestAfter(now, [
      ...first.map(callAt),
      ...running.flatMap(({ at, lapsesAt }) => [at + SILENT_AFTER, lapsesAt]),
    ]),
  };
}

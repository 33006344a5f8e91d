import { soonestAfter } from "../../../../platform/clock.ts";
import { SECOND } from "../../../../platform/duration.ts";
import { describe } from "../../../../platform/kubernetes/resources.ts";
import { count } from "../../../../platform/phrases.ts";
import { quote } from "../../../../platform/printable.ts";
import {
  isLive,
  isReady,
  type Mount,
  type Pod,
  type Reload,
  shortUid,
  type Workload,
} from "../../../model.ts";
import type { ReloadRound } from "../../../state/workload-record.ts";
import { isBroken } from "../../pods/verdict.ts";
import { urgentPods } from "../urgency.ts";
import type { Clearance, WorkloadRestart } from "../workload-restart.ts";
import { learnReload, RETRY_AFTER, reviewReload, roundOf } from "./reload-round.ts";
import type { Action, Strategy, StrategyPlan, Verdict } from "./strategy.ts";
import { planWave, type WavePlan } from "./waves.ts";

/** A kubelet that was hurried was seen to refresh its volumes within 2.5 s. */
const TO_REFRESH = 5 * SECOND;
/** Calls that go out together. Each may take 10 s, and a reconcile has 20. */
const AT_ONCE = 32;

/** Hurries the kubelet and tells the app to reread its files: one Pod first, then the rest together. */
export const reloadStrategy: Strategy = {
  needs: [],
  takesCanary: true,
  failsAs: "ReloadFailed",
  replaces: "none",
  atRisk: () => 1,
  // A revert spares none. Each Pod's files may have followed the edit, and a container that restarts would read them.
  isUpToDate: ({ note }, change, changes) =>
    note?.state !== "refreshing" &&
    changes.findIndex(({ id }) => id === note?.change) >= changes.indexOf(change),
  review: reviewReload,
  learn: learnReload,
  summary: ({ tally, restart }) =>
    tally?.reloaded && !restart.reopened
      ? { reason: "Reloaded", message: `Reloaded ${count(tally.reloaded, "Pod")} in place.` }
      : undefined,
  plan(member, clearance, now) {
    const { workload, stale, phase, restart, inputs } = member;
    const reload = workload?.spec?.policy.reload;
    if (!workload || !reload) return { actions: [], verdicts: [] };
    if (phase === "done")
      return { actions: [], verdicts: [], remember: { reloadedOn: restart.reopened ? undefined : inputs } };
    const problem = stale.map(({ mount }) => mount && problemWith(reload, mount)).find(Boolean);
    if (problem) return refusal(member, workload, problem);

    const wave = replaceBroken({ ...member, workload }, clearance, now);
    const cleared = clearedPods(member, clearance, now).filter((pod) => !wave.evict.includes(pod));
    const { round, turn } = whoseTurn(member, cleared, now);
    const { actions, accepted, requeueAt } = nextActions(member, reload, round, turn, now);
    const waveOf = (pod: Pod): number => (round.passed || round.first?.pod === shortUid(pod) ? 1 : 2);
    const again = callFailing(member, reload, round, turn, now);
    const evictions: Action[] = wave.evict.length > 0 ? [{ verb: "evict", pods: wave.evict }] : [];
    return {
      actions: [...evictions, ...actions, ...again],
      verdicts: stale.map((pod): Verdict =>
        wave.evict.includes(pod)
          ? { action: "evict", pod, workload, wave: 1 }
          : { action: "reload", pod, workload, wave: waveOf(pod) },
      ),
      claim: wave.evict.length > 0 ? wave.claim : undefined,
      remember: { round: { ...round, accepted } },
      requeueAt: soonestAfter(now, [requeueAt, wave.requeueAt, member.failure?.retryAt]),
    };
  },
};

/** What is wrong with the annotation, for Pods like this one. */
function problemWith(reload: Reload, { containers, ports, hostNetwork }: Mount): string | undefined {
  if (reload.by === "exec" && reload.container !== undefined && !containers.includes(reload.container))
    return `names the container ${quote(reload.container)}, and its Pods run ${containers.join(", ")}. Name one of those.`;
  if (reload.by !== "http") return undefined;
  if (hostNetwork) return "would call the node, since its Pods use hostNetwork. Reload it by exec instead.";
  return ports.some(({ name, number }) => reload.port === name || reload.port === number)
    ? undefined
    : `names the port ${reload.port}, which its Pods do not declare. Add it to a container's ports, or name one that is there.`;
}

function refusal({ stale }: WorkloadRestart, workload: Workload, problem: string): StrategyPlan {
  const reason = "InvalidAnnotation";
  return {
    actions: [],
    verdicts: stale.map((pod) => ({ action: "wait", pod, workload, reason, wave: undefined })),
    held: true,
    blockers: [
      { reason, message: `${describe(workload)}: its reload annotation ${problem}`, workloads: [workload] },
    ],
  };
}

/** A Pod that crashes, or is broken and does not answer, cannot reload. It serves nobody, so it is replaced. */
function replaceBroken(
  member: WorkloadRestart & { workload: Workload },
  clearance: Clearance,
  now: number,
): WavePlan {
  const { workload, fresh, status, failure } = member;
  const isSilent = status?.backoff?.verb === "reload";
  const goes = (pod: Pod): boolean =>
    isBroken(pod, now) && (pod.trouble !== undefined || isSilent) && !fresh.includes(pod);
  const broken = { ...member, stale: member.stale.filter(goes), superseded: member.superseded.filter(goes) };
  // Under `OnDelete` a replacement could be an upgrade.
  return planWave(broken, workload.spec?.onDelete || failure ? "none" : clearance, now, () => ({
    detached: 0,
    all: 0,
  }));
}

/**
 * A Pod may be failing on the content before, because its files were late or its call never went out. It serves
 * nobody, so it is called until it has accepted once more.
 */
function callFailing(
  { failing, stale, change, failure }: WorkloadRestart,
  reload: Reload,
  round: ReloadRound,
  turn: Pod[],
  now: number,
): Action[] {
  if (reload.by === "watch" || failure) return [];
  const dueAt = ({ note }: Pod): number =>
    note?.change === change && note.state !== "rechecked" ? note.at + RETRY_AFTER : Infinity;
  const due = failing.filter(
    (pod) => dueAt(pod) <= now && pod.started && !pod.trouble && !turn.includes(pod),
  );
  const hasAccepted = (pod: Pod): boolean => (round.accepted[shortUid(pod)] ?? 0) >= dueAt(pod);
  const actions: Action[] = [
    {
      verb: "note",
      pods: due.filter((pod) => hasAccepted(pod) && !stale.includes(pod)),
      note: { change, state: "rechecked", at: now },
    },
    { verb: "reload", pods: due.filter((pod) => !hasAccepted(pod)).slice(0, AT_ONCE), reload },
  ];
  return actions.filter(({ pods }) => pods.length > 0);
}

/** A first Pod that fell before its call still gets it. Nothing else could clear the failure. */
function clearedPods(member: WorkloadRestart, clearance: Clearance, now: number): Pod[] {
  const { stale, phase, failure, change } = member;
  const urgent = clearance === "none" ? [] : urgentPods(member, now);
  const first = phase === "failing" && !failure ? roundOf(member).first?.pod : undefined;
  const hasFallen = (pod: Pod): boolean => shortUid(pod) === first && pod.note?.change === change;
  return stale
    .filter(
      (pod) =>
        clearance === "all" ||
        urgent.includes(pod) ||
        hasFallen(pod) ||
        (clearance === "broken" && isBroken(pod, now)),
    )
    .sort((a, b) => Number(isReady(b)) - Number(isReady(a)) || (a.name < b.name ? -1 : 1));
}

/** Until the first Pod has passed, it is the only one. So is a Pod that has refused. */
function whoseTurn(
  member: WorkloadRestart,
  cleared: Pod[],
  now: number,
): { round: ReloadRound; turn: Pod[] } {
  const round = roundOf(member);
  const { first, passed, refused } = round;
  if (passed) {
    const refuser = cleared.filter((pod) => shortUid(pod) === refused?.pod);
    return { round, turn: refused ? [...refuser, ...cleared].slice(0, 1) : cleared };
  }
  const pod = member.pods.find((each) => isLive(each) && !each.nodeLost && shortUid(each) === first?.pod);
  const isBestThereIs = pod && cleared.includes(pod) && !cleared.some(isReady);
  if (pod && (first?.wasReady || isReady(pod) || isBestThereIs))
    return { round, turn: cleared.includes(pod) ? [pod] : [] };
  const [next] = cleared;
  if (!next) return { round, turn: [] };
  return {
    round: { ...round, first: { pod: shortUid(next), at: now, wasReady: isReady(next) } },
    turn: [next],
  };
}

/** Each Pod is refreshed, waited for, called and noted. Its answer is stored before its note, which alone proves nothing. */
function nextActions(
  { stale, change, restart }: WorkloadRestart,
  reload: Reload,
  round: ReloadRound,
  turn: Pod[],
  now: number,
): { actions: Action[]; accepted: ReloadRound["accepted"]; requeueAt: number } {
  const refreshedAt = ({ note }: Pod): number | undefined => {
    if (restart.reopened) return -Infinity;
    return note?.state === "refreshing" && note.change === change && note.at <= now ? note.at : undefined;
  };
  const hasAccepted = (pod: Pod): boolean => shortUid(pod) in round.accepted;
  const open = turn.filter((pod) => !hasAccepted(pod));
  const due = open.filter((pod) => (refreshedAt(pod) ?? Infinity) + TO_REFRESH <= now).slice(0, AT_ONCE);
  // One that has started no container will read the new files when it does.
  const needNoCall = due.filter(({ hasRun }) => reload.by === "watch" || !hasRun);
  const toCall = due.filter((pod) => !needNoCall.includes(pod) && pod.started && !pod.trouble);
  const toNote = [...stale.filter(hasAccepted), ...needNoCall];
  const actions: Action[] = [
    {
      verb: "note",
      pods: toNote,
      note: { change, state: restart.reopened ? "rechecked" : "reloaded", at: now },
    },
    {
      verb: "refresh",
      pods: open.filter((pod) => refreshedAt(pod) === undefined).slice(0, AT_ONCE),
      note: { change, state: "refreshing", at: now },
    },
    ...(reload.by === "watch" ? [] : [{ verb: "reload", pods: toCall, reload } as const]),
  ];
  const kept = new Set([round.first?.pod, ...toNote.map(shortUid)]);
  const accepted = [
    ...Object.entries(round.accepted),
    ...needNoCall.map((pod) => [shortUid(pod), now] as const),
  ];
  return {
    actions: actions.filter(({ pods }) => pods.length > 0),
    accepted: Object.fromEntries(accepted.filter(([uid]) => kept.has(uid))),
    requeueAt: soonestAfter(
      now,
      open.map((pod) => (refreshedAt(pod) ?? Infinity) + TO_REFRESH),
    ),
  };
}

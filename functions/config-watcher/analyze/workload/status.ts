import type { Pod } from "../../model.ts";
import type { WorkloadStatus } from "../../state/workload-record.ts";
import { takeCutoff } from "../change/cutoff.ts";
import { verdictOn } from "../pods/verdict.ts";
import { type Event, identify, storedBlocker } from "../report/event.ts";
import { availableIn, isSilentlyShort } from "./capacity.ts";
import { referenceTo } from "./inputs.ts";
import { triedAt } from "./retry.ts";
import { triesContent, type StrategyPlan } from "./strategies/strategy.ts";
import { type Clearance, hasBegun, type WorkloadRestart } from "./workload-restart.ts";

/** Where the gates and the other workloads leave a workload. */
export interface Standing {
  clearance: Clearance;
  /** The object's halt covers it, for other objects' restarts too. */
  isHeld: boolean;
  /** Its try is given up, so that another workload can be the canary. */
  givesWay: boolean;
}

/** What it does behind a gate is no beginning. */
export function begins(member: WorkloadRestart, { actions }: StrategyPlan, { clearance }: Standing): boolean {
  return clearance === "all" && triesContent(actions) && !hasBegun(member);
}

/** After a further edit, what still blocks is news again. */
export function newsId({ changes }: WorkloadRestart, event: Event): string {
  return identify({ about: changes.at(-1)?.id, ...event });
}

/** The workload's status as it should be stored now. */
export function nextStatus(
  member: WorkloadRestart,
  plan: StrategyPlan,
  standing: Standing,
  now: number,
): WorkloadStatus {
  const { status: before, restart, change, phase, hasProof, ref, workload } = member;
  const { actions, blockers = [], events = [], rolledFor, remember } = plan;
  const kept = {
    restart: restart.id ?? "",
    provenFor: hasProof ? change : undefined,
    rolledFor,
    ...remember,
  };
  if (phase === "done")
    return { ...kept, ...member.tally, change, startedAt: before?.startedAt, finishedAt: now };

  const reported = [...events, ...blockers].map((event) => newsId(member, event));
  // A notice that has lapsed is not worth a write. A blocker is, since `status` shows it.
  const isSameNews =
    reported.every((id) => before?.reported?.includes(id)) &&
    blockers.length === (before?.blockers?.length ?? 0);
  const replacesNewPod = actions.some(
    ({ verb, pods }) => verb === "evict" && pods.some((pod) => isHurried(pod, member, now)),
  );
  const status: WorkloadStatus = {
    ...before,
    ...kept,
    failedFor:
      phase === "failing" ? change : hasProof || before?.failedFor === change ? undefined : before?.failedFor,
    halted: standing.isHeld || undefined,
    reads: (standing.isHeld && referenceTo(ref, workload) !== undefined) || undefined,
    hurried: replacesNewPod ? takeCutoff(member.pods, now) : hasProof ? undefined : before?.hurried,
    shortSince: isSilentlyShort(member, now) ? (before?.shortSince ?? now) : undefined,
    markedBefore: before?.markedBefore ?? (triesContent(actions) ? plan.markedBefore : undefined),
    ...plan.met,
    ...(!isSameNews && { reported, blockers: blockers.map(storedBlocker) }),
  };
  if (standing.givesWay) return { ...withoutTry(status), gaveWayFor: change };
  if (plan.met && phase !== "failing" && !hasProof) return withoutTry(status);

  // A Pod that something else has added, and that fails, has tried the content too.
  const isTry =
    triedAt(member) === undefined
      ? triesContent(actions) || phase === "failing"
      : triesContent(actions) && phase === "refused";
  return {
    ...status,
    ...(isTry && {
      tried: { change, at: now, inputs: member.inputs },
      availableBefore: Math.max(before?.availableBefore ?? 0, availableIn(member, now)),
      wasUnhealthy: member.wasUnhealthy || undefined,
      standIn: undefined,
    }),
    ...(begins(member, plan, standing) && { change, startedAt: now }),
  };
}

/** It has cost nothing, so the workload stands where it did before it. */
export function withoutTry(status: WorkloadStatus): WorkloadStatus {
  return { ...status, startedAt: undefined, tried: undefined };
}

function isHurried(pod: Pod, member: WorkloadRestart, now: number): boolean {
  return member.superseded.includes(pod) && verdictOn(pod, member, now) !== "available";
}

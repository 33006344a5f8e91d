import { SECOND } from "../../../platform/duration.ts";
import { truncate } from "../../../platform/printable.ts";
import { isLive, isReady, type Pod, type Rules } from "../../model.ts";
import type { Change, Restart } from "../../state/object-record.ts";
import type { Obstacles, WorkloadStatus } from "../../state/workload-record.ts";
import { predates } from "../change/cutoff.ts";
import { whyNotRefreshed } from "../pods/staleness.ts";
import type { ActionError } from "../report/refusals.ts";
import { isHealthy } from "./capacity.ts";
import { type Choice, type Circumstances, stepsDown } from "./strategies/choice.ts";
import { STRATEGIES } from "./strategies/strategies.ts";
import type { Action } from "./strategies/strategy.ts";
import type { WorkloadRestart } from "./workload-restart.ts";

// What a workload's strategies have met in this restart, as `auto` needs to know it.

export function circumstancesOf(
  status: WorkloadStatus | undefined,
  pods: Pod[],
  { rules, changes, isImmutable }: { rules: Rules; changes: Change[]; isImmutable: boolean },
): Circumstances {
  const { noSurge, noEvict, noRollout, noReload, rolledFor, startedAt = Infinity } = status ?? {};
  const cutoff = changes.at(-1)?.cutoff;
  const isReplacement = (pod: Pod): boolean =>
    pod.hasRun && cutoff !== undefined && !predates(pod, cutoff) && pod.createdAt + SECOND >= startedAt;
  const hasPodToKeep = pods.some((pod) => isLive(pod) && (pod.exempt || isReplacement(pod)));
  const { maySurge, mayRollOut, mayReload, mayExec } = rules;
  return {
    maySurge,
    mayRollOut,
    mayReload,
    mayExec,
    needsNewPods: isImmutable ? "an immutable object is never refreshed" : whyNotRefreshed(pods, changes),
    noReload,
    noSurge,
    noEvict,
    noRollout,
    isRolled: rolledFor !== undefined,
    hasPodToKeep,
  };
}

/** An edit starts from the top of the ladder. So does each sweep, for a workload that has had to wait for room. */
export function withoutOldObstacles(
  status: WorkloadStatus,
  choose: (status: WorkloadStatus) => Choice,
  { restart, sweptAt = 0 }: { restart: Restart; sweptAt?: number | undefined },
): WorkloadStatus {
  const { noSurge, noEvict, noRollout, noReload } = status;
  if (!noSurge && !noEvict && !noRollout && !noReload) return status;
  const isWaiting = STRATEGIES[choose(status).strategy].detaches;
  const since = (obstacle: Obstacles["noSurge"], time = 0): Obstacles["noSurge"] =>
    obstacle && obstacle.at >= Math.max(restart.lastEditAt, time) ? obstacle : undefined;
  return {
    ...status,
    noSurge: since(noSurge, isWaiting ? sweptAt : 0),
    noEvict: since(noEvict),
    noRollout: since(noRollout),
    noReload: since(noReload),
  };
}

/** What a refused write teaches, if there is a way round it. Otherwise it is a matter for the backoff. */
export function obstacleIn(
  { verb, reason, message, podUnready }: ActionError & { verb?: Action["verb"] },
  member: WorkloadRestart,
  now: number,
): Obstacles | undefined {
  const met = (cause: string): Obstacles["noSurge"] => ({ cause, message: truncate(message, 600), at: now });
  const isWhole = member.pods.every(isReady) && isHealthy(member, now);
  let found: Obstacles = {};
  if (reason === "BudgetBlocked" && (podUnready || isWhole))
    found = { noEvict: met(podUnready ? "unready" : "ready") };
  if (verb === "detach" && reason === "EvictionDenied") found = { noSurge: met("denied") };
  if (verb === "detach" && reason === "MissingPermission") found = { noSurge: met("forbidden") };
  if (verb === "rollout" && reason === "MissingPermission") found = { noRollout: met("forbidden") };
  const isReloading = verb === "refresh" || verb === "reload" || verb === "note";
  if (isReloading && (reason === "MissingPermission" || reason === "EvictionDenied"))
    found = { noReload: met("forbidden") };
  return leadsOn(member, found) ? found : undefined;
}

/** Surge needs no other strategy for an unready Pod that it may not evict. */
export function leadsOn(member: WorkloadRestart, met: Obstacles): boolean {
  return (
    stepsDown(member, met) ||
    (met.noEvict?.cause === "unready" && STRATEGIES[member.strategy].detaches === true)
  );
}

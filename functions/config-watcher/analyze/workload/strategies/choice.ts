import type { Rules, StrategyChoice, StrategyName, Workload } from "../../../model.ts";
import type { WorkloadStatus } from "../../../state/workload-record.ts";
import { scale } from "../../../annotations/amount.ts";
import type { Policy } from "../../../annotations/object.ts";
import { allowedUnavailable } from "../../pods/availability.ts";

export interface Choice {
  /** What the annotations or the setting ask for. */
  wanted: StrategyChoice;
  strategy: StrategyName;
  /** Why `auto` chose it. */
  why?: string;
}

/** The workload's annotation outranks the object's, which outranks the setting. */
export function chooseStrategy(
  workload: Workload | undefined,
  policy: Policy,
  rules: Rules,
  status: WorkloadStatus | undefined,
): Choice {
  const byOtherTool = workload?.spec?.optedIn?.byOtherTool === true;
  // Whoever annotated the workload for another tool never agreed to lose all of its Pods at once.
  const ofObject = byOtherTool && policy.restartStrategy === "delete" ? undefined : policy.restartStrategy;
  const wanted =
    workload?.spec?.policy.restartStrategy ??
    ofObject ??
    rules.restartStrategy ??
    (byOtherTool ? "rollout" : "evict");
  if (wanted !== "auto") return { wanted, strategy: wanted };

  const choose = (strategy: StrategyName, why: string): Choice => ({ wanted, strategy, why });
  if (workload?.spec?.recreate)
    return choose("rollout", "its update strategy is Recreate, so two of its Pods must never overlap");
  if (!workload?.spec?.maxSurge) return choose("evict", "only a Deployment can surge");
  if (maxSurgeOf(workload) === 0) return choose("evict", "its maxSurge is 0");
  if (rules.maySurge === false || status?.noSurge?.cause === "forbidden")
    return choose("evict", "surge is not permitted");
  if (status?.noSurge && fallsBackToEvict(wanted, workload, { ...policy, ...workload.spec.policy }))
    return choose("evict", "there is no room for an extra Pod");
  return choose("surge", "its maxSurge allows an extra Pod");
}

export function fallsBackToEvict(
  wanted: StrategyChoice,
  workload: Workload,
  policy: Pick<Policy, "maxUnavailable">,
): boolean {
  return wanted === "auto" && allowedUnavailable(workload, policy) > 0 && (workload.spec?.desired ?? 0) > 1;
}

export function obstacleToSurge(workload: Workload): string | undefined {
  if (workload.spec?.recreate)
    return "updates by Recreate, so it cannot surge. Set its restartStrategy to auto or rollout.";
  if (maxSurgeOf(workload) > 0) return undefined;
  const cause = workload.spec?.maxSurge ? "has a maxSurge of 0" : "is not a Deployment";
  return `${cause}, so it cannot surge. Set its restartStrategy to auto or evict.`;
}

/** A Deployment rounds its percentage up, so 25% of 1 replica is 1. */
export function maxSurgeOf({ spec }: Workload): number {
  return spec?.maxSurge ? scale(spec.maxSurge, Math.max(1, spec.desired), Math.ceil) : 0;
}

/** A strategy that was asked for by name never changes. */
export function mayStepDown({ wanted }: Choice): boolean {
  return wanted === "auto";
}

/** Whether Pods that have no workload may be replaced, under what the object or the setting asks for. */
export function reachesBarePods(policy: Policy, rules: Rules): boolean {
  return chooseStrategy(undefined, policy, rules, undefined).strategy === "delete";
}

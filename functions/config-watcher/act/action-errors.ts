import { ApiError } from "../../platform/kubernetes/errors.ts";
import { isReady } from "../analyze/availability.ts";
import type { Rebuff } from "../analyze/backoff.ts";
import type { Notice } from "../analyze/events.ts";
import type { Pod } from "../model.ts";

export function permissionNotice({ verb, resource, namespace }: ApiError): Notice {
  const where = namespace ? `in namespace ${namespace}` : "across the cluster";
  const remedy = verb === "patch" ? "Install the rollout component" : "Add that rule to its Role";
  return {
    reason: "MissingPermission",
    message: `config-watcher may not ${verb} ${resource} ${where}. ${remedy}; config-watcher doctor checks them all. Changes stay owed until then.`,
    about: `${verb} ${resource}`,
  };
}

/** The name of the disruption budget that refused an eviction, from the API server's own words. */
function budgetOf(error: ApiError): { name: string; why: string } | undefined {
  const why = error.causes.find(({ reason }) => reason === "DisruptionBudget")?.message;
  return why === undefined
    ? undefined
    : { name: /disruption budget (\S+)/.exec(why)?.[1] ?? "(unnamed)", why };
}

/** What a failed write means for the operator. `target` names what was written to. */
export function rebuffOf(error: unknown, target: string, pod?: Pod): Rebuff {
  if (!(error instanceof ApiError)) throw error;
  const podUnready = pod !== undefined && !isReady(pod);
  const rebuff = (reason: Rebuff["reason"], message: string): Rebuff => ({
    reason,
    message,
    podUnready,
    retryAfter: error.retryAfter,
  });

  const budget = budgetOf(error);
  if (budget) {
    const remedy = podUnready
      ? `That Pod is not Ready, and needs the new content to recover. Run kubectl -n ${error.namespace} delete pod ${pod.name}, or set unhealthyPodEvictionPolicy: AlwaysAllow on the budget.`
      : "Add a replica, loosen the budget, or set restartStrategy to rollout. The restart resumes when the budget allows.";
    return rebuff(
      "BudgetBlocked",
      `PodDisruptionBudget ${budget.name} blocks the eviction of ${target}. ${budget.why.replace(/\.$/, "")}. ${remedy}`,
    );
  }
  if (error.detail.includes("more than one PodDisruptionBudget")) {
    return rebuff(
      "MultipleBudgets",
      `${target} is under more than one PodDisruptionBudget, so Kubernetes cannot evict it. Find them with kubectl -n ${error.namespace} get pdb, and narrow their selectors.`,
    );
  }
  if (error.failure === "forbidden") return rebuff("MissingPermission", permissionNotice(error).message);
  if (error.failure === "denied") {
    return rebuff(
      "EvictionDenied",
      `Admission control refused to let ${target} be restarted: ${error.detail}. The restart resumes when it allows that.`,
    );
  }
  return rebuff(
    "ApiError",
    `Could not restart ${target}: ${error.message}. It is tried again; check the API server if this lasts.`,
  );
}

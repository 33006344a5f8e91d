import type { V1PodDisruptionBudget } from "@kubernetes/client-node";
import { judgeBudgets, podsToEvict, type WorkloadPlan } from "../../functions/config-watcher/api.ts";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { ofKind, pods } from "../../functions/platform/kubernetes/resources.ts";

/** Budgets are read rather than tried with a dry-run eviction, which would need the right to evict. */
export async function checkBudgets(
  kubernetes: Kubernetes,
  namespace: string,
  plans: WorkloadPlan[],
): Promise<ReturnType<typeof judgeBudgets>> {
  const address = ofKind<V1PodDisruptionBudget>("policy/v1", "PodDisruptionBudget")(namespace);
  const all = podsToEvict(plans).length > 0 ? await kubernetes.list(address) : [];
  const listed = all.length > 0 ? await kubernetes.list(pods(namespace), { metadataOnly: true }) : [];
  return judgeBudgets(
    plans,
    all,
    new Map(listed.map(({ metadata }) => [metadata.uid, metadata.labels ?? {}])),
  );
}

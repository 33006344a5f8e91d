import type { V1Eviction } from "@kubernetes/client-node";
import type { Kubernetes } from "./client.ts";
import { type ApiError, failedWith } from "./errors.ts";
import { type Address, pods } from "./resources.ts";

/**
 * False if the Pod is gone already. The UID precondition spares a replacement that has taken the same name, as
 * a StatefulSet's does. A dry run meets the same budgets and webhooks, and spends nothing.
 */
export async function evictPod(
  kubernetes: Kubernetes,
  namespace: string,
  { name, uid }: { name: string; uid: string },
  { dryRun = false } = {},
): Promise<boolean> {
  const address: Address<V1Eviction> = {
    ...pods(namespace, name),
    subresource: "eviction",
    model: undefined,
  };
  const eviction = {
    apiVersion: "policy/v1",
    kind: "Eviction",
    metadata: { name, namespace },
    deleteOptions: { preconditions: { uid } },
  };
  try {
    // A repeat is for the next reconcile to decide, on fresh facts.
    await kubernetes.create(address, eviction, { retries: 0, dryRun });
    return true;
  } catch (error) {
    if (isPodGone(error)) return false;
    throw error;
  }
}

/** Whether a write failed because its Pod is gone, or another has its name. */
export function isPodGone(error: unknown): boolean {
  return failedWith(error, "notFound") || (failedWith(error, "conflict") && /\bUID\b/.test(error.detail));
}

/** The disruption budget that refused an eviction, from the API server's own words. */
export function budgetOf(error: ApiError): { name: string; why: string } | undefined {
  const why = error.causes.find(({ reason }) => reason === "DisruptionBudget")?.message;
  return why === undefined
    ? undefined
    : { name: /disruption budget (\S+)/.exec(why)?.[1] ?? "(unnamed)", why };
}

export function hasMultipleBudgets({ detail }: ApiError): boolean {
  return detail.includes("more than one PodDisruptionBudget");
}

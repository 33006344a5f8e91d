import { type ApiServer, type Pod, Refusal, type Resources } from "./api-server.ts";
import { appOf, isLive, isReady, podsOf } from "./pods.ts";

type Budget = Resources["poddisruptionbudgets"];

/** A budget has the name of its workload. */
export function syncBudget(server: ApiServer, app: string): Budget["status"] {
  const budget = server.get("poddisruptionbudgets", app);
  if (!budget) return undefined;
  const { minAvailable, maxUnavailable } = budget.spec ?? {};
  const pods = podsOf(server, app);
  const workload = server.get("deployments", app) ?? server.get("statefulsets", app);
  const expectedPods = minAvailable === undefined ? (workload?.spec?.replicas ?? 0) : pods.length;
  const desiredHealthy = Math.max(0, Number(minAvailable ?? expectedPods - Number(maxUnavailable)));
  const currentHealthy = pods.filter(isReady).length;
  const status = {
    observedGeneration: budget.metadata.generation,
    expectedPods,
    desiredHealthy,
    currentHealthy,
    disruptionsAllowed: expectedPods > 0 ? Math.max(0, currentHealthy - desiredHealthy) : 0,
  };
  server.setStatus("poddisruptionbudgets", app, status);
  return status;
}

/** Throws what the Eviction API answers if the Pod's budget forbids it. */
export function checkEviction(server: ApiServer, pod: Pod): void {
  const status = isLive(pod) && pod.status?.phase !== "Pending" ? syncBudget(server, appOf(pod)) : undefined;
  if (!status || status.disruptionsAllowed > 0) return;
  const { currentHealthy, desiredHealthy } = status;
  if (!isReady(pod) && currentHealthy >= desiredHealthy && desiredHealthy > 0) return;
  const message = `The disruption budget ${appOf(pod)} needs ${desiredHealthy} healthy pods and has ${currentHealthy} currently`;
  throw new Refusal(429, "Cannot evict pod as it would violate the pod's disruption budget.", [
    { reason: "DisruptionBudget", message },
  ]);
}

import type { V1PodDisruptionBudget, V1ReplicaSet, V1ResourceQuota } from "@kubernetes/client-node";
import { messageOf } from "../../functions/platform/error-message.ts";
import { ofKind, pods } from "../../functions/platform/kubernetes/resources.ts";
import type { Labels } from "../../functions/platform/kubernetes/selector.ts";
import type { Tenant } from "../lab/tenant.ts";
import { until } from "../lab/until.ts";
import { workloadManifest } from "../lab/workloads.ts";
import type { Budget } from "./situation.ts";

/** The label that the overlapping DaemonSet selects by. */
export const SHARED_LABEL = { team: "shop" };
export const CLAIM = "data";

const ADMISSION = "admissionregistration.k8s.io/v1";
const budgets = ofKind<V1PodDisruptionBudget>("policy/v1", "PodDisruptionBudget");

export async function addBudget({ admin, namespace }: Tenant, budget: Budget): Promise<void> {
  const spec = { selector: { matchLabels: { app: "webapp" } }, ...budget };
  await admin.create(budgets(namespace), { metadata: { name: "webapp" }, spec });
}

/** Waits until the budget has counted that many Ready Pods, and resolves to how many it asks for. */
export async function untilBudgetCounts({ admin, namespace }: Tenant, ready: number): Promise<number> {
  const { desiredHealthy } = await until(`the budget to count ${ready} Pods`, async () => {
    const { status } = (await admin.get(budgets(namespace, "webapp"))) ?? {};
    return status?.observedGeneration !== undefined && status.currentHealthy === ready && status;
  });
  return desiredHealthy;
}

export async function addQuota({ admin, namespace }: Tenant, most: number): Promise<void> {
  const quotas = ofKind<V1ResourceQuota>("v1", "ResourceQuota");
  await admin.create(quotas(namespace), { metadata: { name: "pods" }, spec: { hard: { pods: `${most}` } } });
  await until("the quota to count", async () => (await admin.get(quotas(namespace, "pods")))?.status?.used);
}

/**
 * A ReplicaSet that a quota has refused is not told when there is room again, and its backoff soon reaches minutes.
 * Any write to it makes it try at once.
 */
export async function skipQuotaBackoff({ admin, namespace }: Tenant): Promise<void> {
  const replicaSets = ofKind<V1ReplicaSet>("apps/v1", "ReplicaSet");
  const annotations = { "stand-in.k8spatterns.io/retried-at": new Date().toISOString() };
  for (const { metadata, status } of await admin.list(replicaSets(namespace))) {
    if (status?.conditions?.some(({ type }) => type === "ReplicaFailure"))
      await admin.patch(replicaSets(namespace, metadata.name), { metadata: { annotations } });
  }
}

export async function addExclusiveVolume(tenant: Tenant): Promise<void> {
  const { admin, namespace } = tenant;
  const accessModes = ["ReadWriteOncePod"];
  const size = { storage: "1Gi" };
  await admin.create(ofKind("v1", "PersistentVolume")(), {
    metadata: { name: namespace },
    spec: {
      accessModes,
      capacity: size,
      csi: { driver: "stand-in.k8spatterns.io", volumeHandle: namespace },
    },
  });
  const volume = ofKind<{ status?: { phase?: string } }>("v1", "PersistentVolume")(undefined, namespace);
  // A claim that comes before its volume waits for the binder's next round, up to 15 s later.
  await until("the volume", async () => (await admin.get(volume))?.status?.phase === "Available");
  await tenant.create({
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: { name: CLAIM },
    spec: { accessModes, resources: { requests: size }, volumeName: namespace },
  });
  await until("the volume to be bound", async () => (await admin.get(volume))?.status?.phase === "Bound");
}

export async function addPodPolicy({ admin, namespace }: Tenant, expression: string): Promise<void> {
  const metadata = { name: namespace };
  const rule = {
    apiGroups: [""],
    apiVersions: ["v1"],
    operations: ["CREATE", "UPDATE"],
    resources: ["pods"],
  };
  const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": namespace } };
  await admin.create(ofKind(ADMISSION, "ValidatingAdmissionPolicy")(), {
    metadata,
    spec: { matchConstraints: { resourceRules: [rule], namespaceSelector }, validations: [{ expression }] },
  });
  await admin.create(ofKind(ADMISSION, "ValidatingAdmissionPolicyBinding")(), {
    metadata,
    spec: { policyName: namespace, validationActions: ["Deny"] },
  });
  // The API server loads a policy a moment after it is stored.
  const bare = { metadata: { name: "bare" }, spec: { containers: [{ name: "none", image: "none" }] } };
  await until("the policy to refuse a bare Pod", () =>
    admin.create(pods(namespace), bare, { dryRun: true }).then(
      () => false,
      (error: unknown) => messageOf(error).includes("ValidatingAdmissionPolicy"),
    ),
  );
}

export async function addOverlappingDaemonSet(tenant: Tenant, nodeSelector: Labels): Promise<void> {
  await tenant.create(
    workloadManifest({
      kind: "DaemonSet",
      name: "agent",
      podLabels: SHARED_LABEL,
      container: { env: [] },
      podSpec: { nodeSelector },
      spec: { selector: { matchLabels: SHARED_LABEL } },
    }),
  );
}

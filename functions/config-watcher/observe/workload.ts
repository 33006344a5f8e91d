import type { V1DaemonSet, V1Deployment, V1StatefulSet } from "@kubernetes/client-node";
import { SECOND } from "../../platform/duration.ts";
import type { Kubernetes } from "../../platform/kubernetes/client.ts";
import { type Address, ofKind, type Stored } from "../../platform/kubernetes/resources.ts";
import type { Labels } from "../../platform/kubernetes/selector.ts";
import { parseAmount } from "../analyze/annotations.ts";
import { restartAnnotation } from "../analyze/strategies/rollout.ts";
import { readsOf } from "../analyze/targets/references.ts";
import type { ObjectRef, OwnerRef, Workload, WorkloadSpec } from "../model.ts";
import { controllerOf } from "./pod.ts";

export const TEMPLATED_KINDS = ["Deployment", "StatefulSet", "DaemonSet"];

/** The fields of all four kinds. Those of another kind are simply absent. */
interface AppsObject {
  spec?: Partial<V1Deployment["spec"] & V1StatefulSet["spec"] & V1DaemonSet["spec"]>;
  status?: Partial<V1Deployment["status"] & V1StatefulSet["status"] & V1DaemonSet["status"]>;
}

export function appsAddress(kind: string, namespace?: string, name?: string): Address<AppsObject> {
  return ofKind<AppsObject>("apps/v1", kind)(namespace, name);
}

/** Other API groups reuse these names for kinds that behave differently. */
function isApps({ apiVersion, kind }: OwnerRef, kinds: string[]): boolean {
  return apiVersion === "apps/v1" && kinds.includes(kind);
}

/** The Deployment behind a ReplicaSet, else the controller itself. Undefined if the ReplicaSet is gone. */
export async function workloadRefOf(
  kubernetes: Kubernetes,
  namespace: string,
  controller: OwnerRef,
): Promise<OwnerRef | undefined> {
  if (!isApps(controller, ["ReplicaSet"])) return controller;
  const replicaSet = await kubernetes.get(appsAddress(controller.kind, namespace, controller.name));
  if (replicaSet?.metadata.uid !== controller.uid) return undefined;
  const owner = controllerOf(replicaSet.metadata);
  return owner && isApps(owner, ["Deployment"]) ? owner : controller;
}

/** Undefined if it is gone or going, since it would then replace no Pod. */
export async function readWorkload(
  kubernetes: Kubernetes,
  owner: OwnerRef,
  ref: ObjectRef,
  optedIn: boolean,
): Promise<Workload | undefined> {
  const { apiVersion, kind, name, uid } = owner;
  if (!isApps(owner, [...TEMPLATED_KINDS, "ReplicaSet"]))
    return { apiVersion, kind, name, uid, spec: undefined };
  const object = await kubernetes.get(appsAddress(kind, ref.namespace, name));
  if (object?.metadata.uid !== uid || object.metadata.deletionTimestamp) return undefined;
  return { apiVersion, kind, name, uid, spec: { ...specOf(kind, object, ref), optedIn } };
}

function specOf(
  kind: string,
  { metadata, spec = {}, status = {} }: Stored<AppsObject>,
  ref: ObjectRef,
): Omit<WorkloadSpec, "optedIn"> {
  const rolling = spec.strategy?.rollingUpdate ?? spec.updateStrategy?.rollingUpdate;
  const maxUnavailable = parseAmount(String(rolling?.maxUnavailable));
  const observed = (status.observedGeneration ?? 0) >= (metadata.generation ?? 0);
  const hasOldPods =
    kind === "Deployment"
      ? (status.updatedReplicas ?? 0) < (status.replicas ?? 0)
      : (status.updatedNumberScheduled ?? 0) < (status.currentNumberScheduled ?? 0);
  return {
    resourceVersion: metadata.resourceVersion,
    desired: (kind === "DaemonSet" ? status.desiredNumberScheduled : spec.replicas) ?? 1,
    maxUnavailable: maxUnavailable.ok ? maxUnavailable.value : undefined,
    minReady: (spec.minReadySeconds ?? 0) * SECOND,
    matchLabels: spec.selector?.matchLabels ?? {},
    paused: spec.paused === true,
    onDelete: spec.updateStrategy?.type === "OnDelete",
    pastDeadline:
      observed && (status.conditions ?? []).some(({ reason }) => reason === "ProgressDeadlineExceeded"),
    outdated: kind !== "ReplicaSet" && (!observed || hasOldPods),
    updateRevision: status.updateRevision,
    firstOrdinal: partitionOf(spec),
    restartedFor: spec.template?.metadata?.annotations?.[restartAnnotation(ref)],
  };
}

/** The controller counts a partition from `ordinals.start`. */
function partitionOf({ ordinals, updateStrategy }: NonNullable<Stored<AppsObject>["spec"]>): number {
  const partition = updateStrategy?.rollingUpdate?.partition ?? 0;
  return partition === 0 ? 0 : (ordinals?.start ?? 0) + partition;
}

/** The workloads whose annotations from other tools ask for a restart when this object changes. */
export async function findOptedIn(
  kubernetes: Kubernetes,
  ref: ObjectRef,
  objectAnnotations: Labels,
): Promise<OwnerRef[]> {
  // It brings a regular expression engine, which most installs never need to load.
  const { optsIn } = await import("../analyze/targets/other-tools.ts");
  const found: OwnerRef[] = [];
  const search = async (kind: string): Promise<void> => {
    for await (const { items } of kubernetes.pages(appsAddress(kind, ref.namespace), { limit: 100 })) {
      for (const { metadata, spec } of items) {
        const workload = {
          annotations: metadata.annotations ?? {},
          templateAnnotations: spec?.template?.metadata?.annotations ?? {},
          references: readsOf(spec?.template?.spec, ref) !== undefined,
        };
        if (optsIn(workload, ref, objectAnnotations))
          found.push({ apiVersion: "apps/v1", kind, name: metadata.name, uid: metadata.uid });
      }
    }
  };
  await Promise.all(TEMPLATED_KINDS.map(search));
  return found;
}

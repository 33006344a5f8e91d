import type { V1Pod, V1Probe } from "@kubernetes/client-node";
import { SECOND } from "../../platform/duration.ts";
import type { Metadata, Stored } from "../../platform/kubernetes/resources.ts";
import { matches, type Selector } from "../../platform/kubernetes/selector.ts";
import { isExempt } from "../annotations/values.ts";
import { readsOf } from "../objects/references.ts";
import { DETACHED_LABEL, HASH_LABEL, type ObjectRef, type OwnerRef, type Pod } from "../model.ts";

/** What decides whether a restart concerns a Pod. */
export interface PodCriteria {
  ref: ObjectRef;
  selector: Selector | undefined;
  /** This function's own Knative Service. */
  self: { namespace: string; service: string };
}

const STARTING = ["ContainerCreating", "PodInitializing"];

export function controllerOf({ ownerReferences = [] }: Metadata): OwnerRef | undefined {
  return toOwnerRef(ownerReferences.find(({ controller }) => controller));
}

function formerController({ ownerReferences = [] }: Metadata): OwnerRef | undefined {
  return toOwnerRef(
    ownerReferences.find(({ apiVersion, kind }) => apiVersion === "apps/v1" && kind === "ReplicaSet"),
  );
}

function toOwnerRef(owner: OwnerRef | undefined): OwnerRef | undefined {
  return owner && { apiVersion: owner.apiVersion, kind: owner.kind, name: owner.name, uid: owner.uid };
}

/** Keeps a few hundred bytes of a Pod's several thousand. */
export function toPod(pod: Stored<V1Pod>, { ref, selector, self }: PodCriteria): Pod {
  const { metadata, spec, status } = pod;
  const { labels = {}, annotations = {} } = metadata;
  const detached = DETACHED_LABEL in labels && !(HASH_LABEL in labels);
  const containersReady = status?.conditions?.find(({ type }) => type === "ContainersReady");
  const ready = status?.conditions?.find(({ type }) => type === "Ready");
  const sidecars = (spec?.initContainers ?? []).filter(({ restartPolicy }) => restartPolicy === "Always");
  const running = [
    ...(status?.containerStatuses ?? []),
    ...(status?.initContainerStatuses ?? []).filter(({ name }) =>
      sidecars.some((sidecar) => sidecar.name === name),
    ),
  ];
  return {
    name: metadata.name,
    uid: metadata.uid,
    resourceVersion: metadata.resourceVersion,
    createdAt: Date.parse(metadata.creationTimestamp),
    selected:
      selector !== undefined &&
      matches(selector, detached ? { ...labels, [HASH_LABEL]: labels[DETACHED_LABEL] ?? "" } : labels),
    reads: readsOf(spec, ref),
    controller: controllerOf(metadata) ?? (detached ? formerController(metadata) : undefined),
    detached,
    templateHash: labels[HASH_LABEL] ?? labels[DETACHED_LABEL],
    templateGeneration: labels["pod-template-generation"],
    node: spec?.nodeName,
    revision: labels["controller-revision-hash"],
    started: status?.phase === "Running",
    startedAt: lastStart(pod),
    deletion: metadata.deletionTimestamp ? { dueAt: Date.parse(metadata.deletionTimestamp) } : undefined,
    terminating: metadata.deletionTimestamp !== undefined,
    finished: status?.phase === "Succeeded" || status?.phase === "Failed",
    mirror: "kubernetes.io/config.mirror" in annotations,
    own: ref.namespace === self.namespace && labels["serving.knative.dev/service"] === self.service,
    exempt: isExempt(annotations),
    readySince:
      ready?.status === "True"
        ? Date.parse(ready.lastTransitionTime ?? metadata.creationTimestamp)
        : undefined,
    unreadySince:
      ready && ready.status !== "True"
        ? Date.parse(ready.lastTransitionTime ?? metadata.creationTimestamp)
        : undefined,
    // A readiness gate is the only other way for the two to differ.
    nodeLost: ready?.status !== "True" && containersReady?.status === "True" && !spec?.readinessGates?.length,
    // A mesh's or Knative's proxy has a probe of its own, which says nothing about the app beside it.
    hasProbe: (spec?.containers ?? []).some(
      ({ name, readinessProbe }) => readinessProbe && !/^(istio|linkerd|queue)-proxy$/.test(name),
    ),
    startsBy: Date.parse(metadata.creationTimestamp) + startUpTime(pod),
    restarted: running.some(({ restartCount }) => restartCount > 0),
    trouble: troubleOf(pod),
  };
}

/** Reasons only. The messages beside them can quote configuration. */
function troubleOf({ status }: Stored<V1Pod>): string | undefined {
  for (const { state, restartCount, ready } of [
    ...(status?.initContainerStatuses ?? []),
    ...(status?.containerStatuses ?? []),
  ]) {
    if (state?.waiting?.reason && !STARTING.includes(state.waiting.reason)) return state.waiting.reason;
    if (state?.terminated && state.terminated.exitCode !== 0) return state.terminated.reason ?? "Error";
    if (restartCount > 0 && !ready) return "restarted";
  }
  return status?.conditions?.some(({ type, reason }) => type === "PodScheduled" && reason === "Unschedulable")
    ? "Unschedulable"
    : undefined;
}

/** What the slowest container's probes allow. With the defaults, 3 failures 10 s apart make 30 s. */
function startUpTime({ spec }: Stored<V1Pod>): number {
  const allowed = ({
    initialDelaySeconds = 0,
    periodSeconds = 10,
    failureThreshold = 3,
  }: V1Probe = {}): number => (initialDelaySeconds + periodSeconds * failureThreshold) * SECOND;
  const times = (spec?.containers ?? []).map(
    ({ startupProbe, readinessProbe }) =>
      (startupProbe ? allowed(startupProbe) : 0) + allowed(readinessProbe),
  );
  return Math.max(0, ...times);
}

function lastStart({ status }: Stored<V1Pod>): number | undefined {
  const times = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])].map(
    ({ state }) => Date.parse((state?.running ?? state?.terminated)?.startedAt ?? ""),
  );
  return times.length > 0 && !times.some(Number.isNaN) ? Math.max(...times) : undefined;
}

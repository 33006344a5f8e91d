import type { V1Deployment } from "@kubernetes/client-node";
import {
  amountOf,
  appsType,
  isObserved,
  replicaFailureOf,
  templatePatch,
  type WorkloadKind,
} from "./workload-kind.ts";

export const deployment: WorkloadKind<V1Deployment> = {
  type: appsType("Deployment", "deployments"),
  read({ metadata, spec, status = {} }) {
    const observed = isObserved(metadata, status.observedGeneration);
    return {
      maxUnavailable: amountOf(spec?.strategy?.rollingUpdate?.maxUnavailable),
      maxSurge: amountOf(spec?.strategy?.rollingUpdate?.maxSurge),
      recreate: spec?.strategy?.type === "Recreate",
      replicaFailure: replicaFailureOf(status.conditions),
      paused: spec?.paused === true,
      pastDeadline:
        observed && (status.conditions ?? []).some(({ reason }) => reason === "ProgressDeadlineExceeded"),
      outdated: !observed || (status.updatedReplicas ?? 0) < (status.replicas ?? 0),
    };
  },
  hasOutdatedPods: (_spec, pods) => new Set(pods.map(({ controller }) => controller?.uid)).size > 1,
  restartPatch: templatePatch,
};

import type { V1ReplicaSet } from "@kubernetes/client-node";
import { appsType, replicaFailureOf, type WorkloadKind } from "./workload-kind.ts";

/** One that nothing owns. It has no rollout, so a change to its template restarts nothing. */
export const replicaSet: WorkloadKind<V1ReplicaSet> = {
  type: appsType("ReplicaSet", "replicasets"),
  read: ({ status }) => ({ replicaFailure: replicaFailureOf(status?.conditions) }),
};

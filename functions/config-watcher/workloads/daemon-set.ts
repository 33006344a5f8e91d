import type { V1DaemonSet } from "@kubernetes/client-node";
import { scale } from "../analyze/amount.ts";
import { amountOf, appsType, isObserved, templatePatch, type WorkloadKind } from "./workload-kind.ts";

export const daemonSet: WorkloadKind<V1DaemonSet> = {
  type: appsType("DaemonSet", "daemonsets"),
  read({ metadata, spec, status }) {
    const desired = status?.desiredNumberScheduled ?? 1;
    const own = amountOf(spec?.updateStrategy?.rollingUpdate?.maxUnavailable);
    const hasOldPods = (status?.updatedNumberScheduled ?? 0) < (status?.currentNumberScheduled ?? 0);
    return {
      desired,
      // A DaemonSet rounds its own percentage up, where everything else rounds down.
      maxUnavailable: own && { value: scale(own, desired, Math.ceil), percent: false },
      onDelete: spec?.updateStrategy?.type === "OnDelete",
      outdated: !isObserved(metadata, status?.observedGeneration) || hasOldPods,
    };
  },
  restartPatch: templatePatch,
};

import { formatTime, MINUTE, SECOND } from "../../platform/duration.ts";
import type { OwnerRef } from "../model.ts";
import { amountOf, type WorkloadKind, type WorkloadObject } from "./workload-kind.ts";

interface Rollout {
  spec?: WorkloadObject["spec"] & {
    restartAt?: string;
    workloadRef?: Omit<OwnerRef, "uid">;
    strategy?: Partial<Record<"canary" | "blueGreen", { maxUnavailable?: string | number }>>;
  };
}

/** Its Services select on its own hash label, so its Pods are never detached. */
export const argoRollout: WorkloadKind<Rollout> = {
  type: { apiVersion: "argoproj.io/v1alpha1", kind: "Rollout", plural: "rollouts", namespaced: true },
  isCustomResource: true,
  read({ spec }) {
    const { canary, blueGreen } = spec?.strategy ?? {};
    return {
      maxUnavailable: amountOf((canary ?? blueGreen)?.maxUnavailable),
      // A canary or a preview runs beside the stable Pods, on top of `replicas`.
      mayExceedDesired: true,
      // Its controller restarts no Pod, broken or not, while too few are available.
      sticksOnBrokenPods: true,
      restartAt: spec?.restartAt === undefined ? undefined : Date.parse(spec.restartAt),
    };
  },
  templateFrom: ({ spec }) => spec?.workloadRef,
  // Its controller evicts the Pods that are older than `restartAt`, by stamps of whole seconds.
  restartPatch({ stale, now }) {
    const at = Math.max(now, ...stale.map(({ createdAt }) => createdAt + SECOND));
    return { spec: { restartAt: formatTime(at) } };
  },
  // A time in the future is someone's scheduled restart, and nothing happens until then. The minute allows for clocks.
  isRestarting: ({ restartAt = -Infinity }, stale, now) =>
    restartAt <= now + MINUTE && stale.every(({ createdAt }) => createdAt < restartAt),
};

import type { V1Pod } from "@kubernetes/client-node";
import { DETACHED_LABEL } from "../../functions/config-watcher/model.ts";
import { follow } from "../../functions/platform/kubernetes/follow.ts";
import { ofKind, type Stored } from "../../functions/platform/kubernetes/resources.ts";
import { heldConfig } from "../cluster/held-config.ts";
import { isReady } from "../cluster/pod-status.ts";
import { trackPods } from "../cluster/ready-tracker.ts";
import type { Tenant } from "../lab/tenant.ts";

type Pod = Stored<V1Pod>;

/** A DaemonSet has its own names for the counts. */
export interface Workload {
  status?: {
    observedGeneration?: number;
    updatedReplicas?: number;
    updatedNumberScheduled?: number;
    availableReplicas?: number;
    numberAvailable?: number;
    conditions?: { type: string; status: string }[];
  };
}

export interface Observer {
  /** Those that are not terminating. */
  pods(): Pod[];
  /** When a Pod last came, went, found a Node, started, was detached or changed its readiness. */
  changedAt(): number;
  /** Whether the workload's controller has brought that many Pods to this generation or a later one. */
  hasRolledOut(generation: number, replicas: number): boolean;
  /** Whether it has never had the condition `Available=False`. */
  stayedAvailable(): boolean;
  fewestReady(): number;
  removed(): number;
  stop(): Promise<void>;
}

export function contentOf(pod: Pod): string | undefined {
  return heldConfig(pod)?.["env/MESSAGE"];
}

export function isDetached({ metadata }: Pod): boolean {
  return metadata.labels?.[DETACHED_LABEL] !== undefined;
}

/** Watches, since polling would miss a dip that lasts a moment. */
export async function observe({ admin, namespace }: Tenant, kind: string): Promise<Observer> {
  let pods: Pod[] = [];
  let changedAt = Date.now();
  let workload: Stored<Workload> | undefined;
  let stayedAvailable = true;

  const tracker = await trackPods(admin, namespace, "app=webapp", (next) => {
    if (summary(next) !== summary(pods)) changedAt = Date.now();
    pods = next;
  });

  function notice(next: Stored<Workload>): void {
    if (next.metadata.name !== "webapp") return;
    workload = next;
    if (next.status?.conditions?.some(({ type, status }) => type === "Available" && status === "False"))
      stayedAvailable = false;
  }
  const follower = await follow(admin, ofKind<Workload>("apps/v1", kind)(namespace), {
    onList: (items) => items.forEach(notice),
    onEvent: ({ object }) => notice(object),
  });

  return {
    pods: () => pods.filter(({ metadata }) => !metadata.deletionTimestamp),
    changedAt: () => changedAt,
    hasRolledOut(generation, replicas) {
      const { observedGeneration = 0, updatedReplicas, updatedNumberScheduled } = workload?.status ?? {};
      const isCurrent = observedGeneration >= Math.max(generation, workload?.metadata.generation ?? 0);
      return isCurrent && (updatedReplicas ?? updatedNumberScheduled) === replicas;
    },
    stayedAvailable: () => stayedAvailable,
    fewestReady: () => tracker.fewestReady(),
    removed: () => tracker.removed().length,
    async stop() {
      await Promise.all([tracker.stop(), follower.stop()]);
    },
  };
}

/** Not the `resourceVersion`: the scheduler rewrites a waiting Pod's message whenever another row adds a Node. */
function summary(pods: Pod[]): string {
  return JSON.stringify(
    pods.map((pod) => {
      const { uid, deletionTimestamp } = pod.metadata;
      return [uid, deletionTimestamp, pod.spec?.nodeName, contentOf(pod), isReady(pod), isDetached(pod)];
    }),
  );
}

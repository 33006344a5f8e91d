import type { V1ContainerStatus, V1Pod, V1PodStatus } from "@kubernetes/client-node";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { pods, type Stored, type Wire } from "../../functions/platform/kubernetes/resources.ts";

export type PodState = "ready" | "unready" | "crashing" | "succeeded";

type Pod = Stored<V1Pod>;
type ContainerState = Pick<Wire<V1ContainerStatus>, "state" | "lastState">;

export function isReady(pod: Pod): boolean {
  return pod.status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false;
}

/** Writes the status that a kubelet would. Restart counts carry on from those in `pod`. */
export function setPodState(
  kubernetes: Kubernetes,
  pod: Pod,
  state: PodState,
  annotations?: Record<string, string>,
): Promise<Pod> {
  const now = new Date().toISOString();
  const run = { startedAt: now, finishedAt: now };
  const containers: Record<PodState, ContainerState> = {
    ready: { state: { running: { startedAt: now } } },
    unready: { state: { running: { startedAt: now } } },
    crashing: {
      state: { waiting: { reason: "CrashLoopBackOff", message: "back-off restarting failed container" } },
      lastState: { terminated: { ...run, exitCode: 1, reason: "Error" } },
    },
    succeeded: { state: { terminated: { ...run, exitCode: 0, reason: "Completed" } } },
  };
  const status = {
    phase: state === "succeeded" ? "Succeeded" : "Running",
    ...statusOf(pod, state === "ready", containers[state]),
  };
  return writeStatus(kubernetes, pod, status, annotations);
}

export function setPodWaiting(kubernetes: Kubernetes, pod: Pod, message: string): Promise<Pod> {
  const waiting = { reason: "CreateContainerConfigError", message };
  return writeStatus(kubernetes, pod, { phase: "Pending", ...statusOf(pod, false, { state: { waiting } }) });
}

function statusOf(pod: Pod, ready: boolean, { state, lastState }: ContainerState): Wire<V1PodStatus> {
  const now = new Date().toISOString();
  const startTime = pod.status?.startTime ?? now;
  const readiness = { status: ready ? "True" : "False", lastTransitionTime: now };
  return {
    startTime,
    conditions: [
      { type: "PodScheduled", status: "True", lastTransitionTime: startTime },
      { type: "Initialized", status: "True", lastTransitionTime: startTime },
      { type: "ContainersReady", ...readiness },
      { type: "Ready", ...readiness },
    ],
    containerStatuses: pod.spec?.containers.map(({ name, image = "" }) => {
      const before = pod.status?.containerStatuses?.find((container) => container.name === name);
      return {
        name,
        image,
        imageID: "",
        ready,
        started: state?.running !== undefined,
        restartCount: (before?.restartCount ?? 0) + (lastState ? 1 : 0),
        state,
        lastState: lastState ?? before?.lastState,
      };
    }),
  };
}

function writeStatus(
  kubernetes: Kubernetes,
  { metadata: { namespace, name, uid } }: Pod,
  status: Wire<V1PodStatus>,
  annotations?: Record<string, string>,
): Promise<Pod> {
  // The UID makes the write fail if a StatefulSet has given the name to a new Pod.
  const patch = { metadata: { uid, annotations }, status };
  return kubernetes.patch({ ...pods(namespace, name), subresource: "status" }, patch, "stand-in-node");
}

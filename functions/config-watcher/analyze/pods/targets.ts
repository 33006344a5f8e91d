import { keyOf } from "../../../platform/kubernetes/resources.ts";
import type { Content, ObjectRef, Pod, Workload } from "../../model.ts";
import type { Obstacles, WorkloadRecord, WorkloadStatus } from "../../state/workload-record.ts";

/** The Pods that an object may concern, with their workloads. */
export interface Targets {
  pods: Pod[];
  resourceVersion: string;
  /** `pods` is the whole namespace, not just a selection. */
  wholeNamespace: boolean;
  /** False while some workloads are still to be read. Then nothing but a cutoff may be taken from it. */
  complete: boolean;
  /** A label selector that takes in every Pod of these workloads, if there is a short one. */
  podSelector?: string | undefined;
  /** By the UID of a Pod's controller, and by their own. A controller that is gone has no entry. */
  workloads: ReadonlyMap<string, Workload>;
  /** By the UID of the workload. */
  records: ReadonlyMap<string, WorkloadRecord | undefined>;
  /** What has become of the other restarts that those records tell of, by `restartKey`. */
  others: ReadonlyMap<string, OtherRestart>;
  /** By the UID of the workload, what whoever has read the budgets knows that the function will meet. */
  foreseen?: ReadonlyMap<string, Obstacles>;
  /** The other objects that the workloads refer to, by their keys. Null if one does not exist, and unset if unknown. */
  contents: ReadonlyMap<string, Content | null>;
  /** The `resourceVersion` of each of those. */
  versions?: ReadonlyMap<string, string>;
}

export function podsByWorkload({
  pods,
  workloads,
}: Pick<Targets, "pods" | "workloads">): Map<Workload | undefined, Pod[]> {
  const members = new Map<Workload | undefined, Pod[]>(
    [...workloads.values()].map((workload) => [workload, []]),
  );
  members.set(undefined, []);
  for (const pod of pods) members.get(pod.controller && workloads.get(pod.controller.uid))?.push(pod);
  return members;
}

/** Stands for the workload of the Pods that have none, so that they too have a place for their status. */
export const NO_WORKLOAD = { apiVersion: "v1", kind: "Pod", name: "", uid: "" } as const;

/** `holding` if its halt holds workloads back, and `suspended` if its object is gone. */
export type OtherRestart = "running" | "holding" | "suspended" | "ended";

export function restartKey(ref: ObjectRef, { restart }: WorkloadStatus): string {
  return `${keyOf(ref)} ${restart}`;
}

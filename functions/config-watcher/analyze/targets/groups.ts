import { describe } from "../../../platform/kubernetes/resources.ts";
import type { ObjectRef, Pod, Workload, WorkloadPolicy } from "../../model.ts";
import type { Change, Restart } from "../../state/object-record.ts";
import type { Wave, WorkloadStatus } from "../../state/wave-record.ts";
import type { Policy } from "../annotations.ts";
import type { Choice } from "../strategies/choice.ts";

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
  waves: ReadonlyMap<string, Wave | undefined>;
  /** By the key of another object that a wave tells of, the id of its restart if that is halted. */
  halted?: ReadonlyMap<string, string | undefined>;
}

/** Pods that are restarted together, with all that a strategy needs to know of them. */
export interface Group extends Choice {
  ref: ObjectRef;
  /** Undefined for the Pods that have none. */
  workload: Workload | undefined;
  /** The object's, under the workload's own. */
  policy: Policy & Pick<WorkloadPolicy, "restartOrder">;
  pods: Pod[];
  /** Of the list that `pods` came from. */
  resourceVersion: string;
  /** To be replaced, and not terminating yet. */
  stale: Pod[];
  /** Those of the stale that were born on pending content, which a later edit has superseded. */
  superseded: Pod[];
  /** The replacements: born after the change, and not terminating. */
  fresh: Pod[];
  changes: Change[];
  restart: Restart;
  /** The newest change that any stale Pod has missed. */
  missed: Change | undefined;
  wave: Wave | undefined;
  /** Undefined until the restart has come to this workload. */
  status: WorkloadStatus | undefined;
  /** Another object whose halt covers this workload. */
  haltedBy?: ObjectRef | undefined;
  /** A gate is closed. Only broken Pods may go, and what is in flight be cleared up. */
  fixOnly?: boolean;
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

/** Whether the restart has acted on this workload for the newest change that concerns it. */
export function hasBegun({ status, changes, missed }: Group): boolean {
  if (status?.startedAt === undefined || status.finishedAt !== undefined) return false;
  return !missed || changes.findIndex(({ id }) => id === status.change) >= changes.indexOf(missed);
}

/** The id of the change that its replacements are, or were, for. */
export function changeOf({ missed, status, changes }: Group): string {
  return (missed ?? changes.find(({ id }) => id === status?.change) ?? changes.at(-1))?.id ?? "";
}

export function describeGroup({ workload }: Group): string {
  return workload ? describe(workload) : "the Pods with no workload";
}

/** Stands for the workload of the Pods that have none, so that they too have a place for their status. */
export const NO_WORKLOAD = { apiVersion: "v1", kind: "Pod", name: "", uid: "" } as const;

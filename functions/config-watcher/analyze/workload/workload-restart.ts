import { describe } from "../../../platform/kubernetes/resources.ts";
import type { ObjectRef, Pod, Workload, WorkloadPolicy } from "../../model.ts";
import type { Change, Restart } from "../../state/object-record.ts";
import type { WorkloadRecord, WorkloadStatus } from "../../state/workload-record.ts";
import type { Policy } from "../../annotations/object.ts";
import type { Choice } from "./strategies/choice.ts";

/** Pods that are restarted together, with all that a strategy needs to know of them. */
export interface WorkloadRestart extends Choice {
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
  record: WorkloadRecord | undefined;
  /** Undefined until the restart has come to this workload. */
  status: WorkloadStatus | undefined;
  /** Another object whose halt covers this workload. */
  haltedBy?: ObjectRef | undefined;
  /** A gate is closed. Only broken Pods may go, and what is in flight be cleared up. */
  fixOnly?: boolean;
}

/** Whether the restart has acted on this workload for the newest change that concerns it. */
export function hasBegun({ status, changes, missed }: WorkloadRestart): boolean {
  if (status?.startedAt === undefined || status.finishedAt !== undefined) return false;
  return !missed || changes.findIndex(({ id }) => id === status.change) >= changes.indexOf(missed);
}

/** The id of the change that its replacements are, or were, for. */
export function changeOf({ missed, status, changes }: WorkloadRestart): string {
  return (missed ?? changes.find(({ id }) => id === status?.change) ?? changes.at(-1))?.id ?? "";
}

export function describeWorkload({ workload }: WorkloadRestart): string {
  return workload ? describe(workload) : "the Pods with no workload";
}

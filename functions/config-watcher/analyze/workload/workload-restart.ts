import { describe } from "../../../platform/kubernetes/resources.ts";
import type { Policy } from "../../annotations/object.ts";
import type { ObjectRef, Pod, Workload, WorkloadPolicy } from "../../model.ts";
import type { Change, Restart, Tally } from "../../state/object-record.ts";
import type { WorkloadRecord, WorkloadStatus } from "../../state/workload-record.ts";
import type { Skip } from "../pods/skips.ts";
import type { Choice } from "./strategies/choice.ts";

/** docs/how-it-works.md has the diagram. */
export type Phase =
  /** The change has not been tried on it. */
  | "waiting"
  /** It has, and no new Pod is available or failing yet. */
  | "trying"
  /** A new Pod has been available. */
  | "proven"
  /** A new Pod is failing, or one was and none has been available since. */
  | "failing"
  /** It cannot try the change for now, so it holds up no other workload's try. */
  | "refused"
  /** No Pod is stale, and it is whole again. */
  | "done";

/** The Pods that may be replaced now. Each level takes in those before it. */
export const CLEARANCES = ["none", "superseded", "broken", "all"] as const;
export type Clearance = (typeof CLEARANCES)[number];

/** One workload's part in an object's restart, before its phase is known. */
export interface WorkloadState extends Choice {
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
  /** Those that have missed a change, and are left running. */
  skips: Skip[];
  /** The replacements: born after the change, and not terminating. */
  fresh: Pod[];
  /** Those of the fresh that are evidence against the content. */
  failing: Pod[];
  changes: Change[];
  restart: Restart;
  /** The newest change that it still has to take up: one that a stale Pod has missed, or that no Job has served. */
  missed: Change | undefined;
  /** The id of the newest change that concerns it. */
  change: string;
  record: WorkloadRecord | undefined;
  /** Undefined until the restart has come to this workload. */
  status: WorkloadStatus | undefined;
  /** The statuses of the other restarts that are under way on it. */
  others: WorkloadStatus[];
  /** Another object whose halt covers it. */
  heldBy: ObjectRef | undefined;
  /** What its template requires and an object lacks, in words. */
  lacks: string | undefined;
  /** A hash of all else that its new Pods depend on. */
  inputs: string;
  /** The `resourceVersion` of each object that it reads, by key. */
  versions: Record<string, string>;
  /** A failure that no Pod's status shows, and when it may try again. */
  failure?: { message: string; retryAt: number } | undefined;
  tally?: Tally;
}

export interface WorkloadRestart extends WorkloadState {
  phase: Phase;
  /** A new Pod has been available on the content, whatever has happened since. */
  hasProof: boolean;
  /** It was unhealthy for reasons of its own, so its failure tells little about the content. */
  wasUnhealthy: boolean;
}

/** Whether it has passed the gates for the newest change that concerns it. */
export function hasBegun({ status, changes, missed }: WorkloadState): boolean {
  if (status?.startedAt === undefined) return false;
  return !missed || changes.findIndex(({ id }) => id === status.change) >= changes.indexOf(missed);
}

export function describeWorkload({ workload }: WorkloadState): string {
  return workload ? describe(workload) : "the Pods with no workload";
}

import { describe } from "../../../platform/kubernetes/resources.ts";
import type { Policy } from "../../annotations/object.ts";
import type { Config, ObjectRef, OwnerRef, Pod, Rules, Workload, WorkloadPolicy } from "../../model.ts";
import type { ObjectRecord, Restart, Version, Work } from "../../state/object-record.ts";
import type { Trial, WorkloadRecord, WorkloadStatus } from "../../state/workload-record.ts";
import type { Timeline } from "../change/timeline.ts";
import type { Skip } from "../pods/skips.ts";
import type { Reach } from "../pods/staleness.ts";
import type { Inputs } from "./inputs.ts";
import type { Choice } from "./strategies/choice.ts";

/** What all of an object's workloads are judged against. */
export interface Survey {
  ref: ObjectRef;
  /** Undefined if the object is gone. */
  config: Config | undefined;
  record: ObjectRecord & { restart: Restart };
  timeline: Timeline;
  policy: Policy;
  rules: Rules;
  /** When the sweep that has led to this reconcile came, if one has. */
  sweptAt?: number | undefined;
}

/** It follows from the workload's trial. docs/how-it-works.md has the table. */
export type Phase = "waiting" | "trying" | "passed" | "failed" | "refused" | "done";

/** The Pods that may be replaced now. Each level takes in those before it. */
export const MAY_REPLACE = ["none", "superseded", "broken", "all"] as const;
export type MayReplace = (typeof MAY_REPLACE)[number];

/** One workload's part in an object's restart, before its trial has been judged. */
export interface WorkloadState extends Workload, Choice, Inputs {
  ref: ObjectRef;
  /** The object's, under the workload's own. */
  policy: Policy & Pick<WorkloadPolicy, "restartOrder">;
  timeline: Timeline;
  restart: Restart;
  /** What matters to each of its Pods, and to its template. */
  reaches: Reach[];
  /** The newest pending version that concerns it. */
  version: Version;
  /** False if no pending version does. `version` then only stands in. */
  isConcerned: boolean;
  /** It has yet to take that version up: it has a stale Pod, or no Job has completed on it. */
  isBehind: boolean;

  /** Its stored trial of that version has failed. */
  hasFailed: boolean;
  pods: Pod[];
  /** How long its old Pods took to turn Ready, if any tells. */
  usualStart?: number | undefined;
  /** The `resourceVersion` of the list that `pods` came from. */
  listVersion: string;
  /** To be replaced, and not terminating yet. */
  stale: Pod[];
  /** Those of the stale that were born on a pending version, which a later one has superseded. */
  superseded: Pod[];
  /** Those that were stale, and are terminating. */
  leaving: Pod[];
  /** Those that are stale, and are left running. */
  skips: Skip[];
  /** Those that were born on a pending version and are not stale, whoever made them. */
  fresh: Pod[];
  /** Those of the fresh that are evidence against the content. */
  failing: Pod[];

  record: WorkloadRecord | undefined;
  /** Undefined until the restart has come to this workload. */
  status: WorkloadStatus | undefined;
  /** The statuses of the other restarts that are under way on it. */
  others: WorkloadStatus[];
  /** A failure that no Pod's status shows, and when it may try again. */
  failure?: { message: string; retryAt: number } | undefined;
  work?: Work;
}

export interface WorkloadRestart extends WorkloadState {
  /** Its trial of `version`, with the result as of now. */
  trial: Trial | undefined;
  phase: Phase;
  /** It was unhealthy for reasons of its own, so its failure tells little about the content. */
  wasUnhealthy: boolean;
}

/** Where a version stands among the pending ones. -1 for one that is not pending. */
export function positionOf({ pending }: Timeline, id: string | undefined): number {
  return pending.findIndex((version) => version.id === id);
}

export function describeWorkload(workload: OwnerRef): string {
  return workload.uid ? describe(workload) : "the Pods with no workload";
}

export function ownerOf({ apiVersion, kind, name, uid }: OwnerRef): OwnerRef {
  return { apiVersion, kind, name, uid };
}

import type { ResourceType } from "../../../../platform/kubernetes/resources.ts";
import type { Policy } from "../../../annotations/object.ts";
import type { Pod, StrategyName, Workload } from "../../../model.ts";
import type { Obstacles, WorkloadRecord } from "../../../state/workload-record.ts";
import type { Replaces, SkipReason } from "../../pods/skips.ts";
import type { Event } from "../../report/event.ts";
import type { Reason } from "../../report/reasons.ts";
import type { Clearance, WorkloadRestart, WorkloadState } from "../workload-restart.ts";

/** A write to make now. A `probe` is an eviction as a dry run. */
export type Action =
  | { verb: "evict" | "delete" | "probe" | "detach" | "reattach"; pods: Pod[] }
  | { verb: "rollout"; pods: Pod[]; type: ResourceType; name: string; patch: object; change: string };

/** What becomes of one stale Pod. `wave` is 1 for those that go now; later waves assume that all goes well. */
export type Verdict = { pod: Pod; workload: Workload | undefined } & (
  | { action: StrategyName; wave: number }
  | { action: "wait"; reason: "NextWave" | "OwnRollout" | Reason; wave: number | undefined }
  | { action: "skip"; reason: SkipReason }
);

/** What a strategy would do about one workload now, if no backoff held it. */
export interface StrategyPlan {
  actions: Action[];
  verdicts: Verdict[];
  /** To be stored before the actions. */
  claim?: WorkloadRecord | undefined;
  /** Nothing can be done until someone acts. */
  held?: boolean;
  /** What it has met, and what a revert will need. Both go into the status. */
  met?: Obstacles;
  markedBefore?: string | undefined;
  rolledFor?: string | undefined;
  blockers?: Event[] | undefined;
  /** Other news. Each is told once, however long it holds. */
  events?: Event[];
  /** When the plan could differ though no Pod has changed. */
  requeueAt?: number;
}

/** One way to replace Pods. A new one is a file like its neighbours, and a row in `strategies.ts`. */
export interface Strategy {
  /** The kustomize components that grant its permissions. */
  needs: string[];
  /** One workload tries the content first, and a failure halts the rest. */
  takesCanary: boolean;
  replaces: Replaces;
  /** It takes Pods out of their ReplicaSet, and has an extra Pod Ready when it evicts one. */
  detaches?: boolean;
  /** Why it cannot restart this workload, whatever its Pods do. It follows the workload's name. */
  obstacle?(workload: Workload): string | undefined;
  /** How many Ready Pods a bad value would cost. */
  atRisk(workload: Workload, policy: Pick<Policy, "maxUnavailable">): number;
  /** Whether it has work left, though no Pod is stale. */
  isBusy?(member: WorkloadState): boolean;
  plan(member: WorkloadRestart, clearance: Clearance, now: number): StrategyPlan;
  /** Undoes what it has left in flight. */
  release?(member: WorkloadRestart): Action[];
}

/** Whether any of them leads to a new Pod. */
export function startsPods(actions: Action[]): boolean {
  return actions.some(({ verb }) => verb !== "probe" && verb !== "reattach");
}

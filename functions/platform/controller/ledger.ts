import type { KubernetesEvent } from "../kubernetes/events.ts";
import type { Metadata, ObjectRef } from "../kubernetes/resources.ts";
import type { CallOutcome } from "./self-call.ts";

/** Where a sweep that ran out of time stopped, with what had gone wrong by then. */
export interface Cursor {
  source: string;
  token?: string | undefined;
  after: string;
  failures?: number | undefined;
  problem?: string | undefined;
}

export interface SweepSummary {
  /** False if it ran out of time. The next sweep goes on from there. */
  finished: boolean;
  watched: number;
  visited: number;
  removed: number;
  failures: number;
  /** The first failure. */
  problem?: string | undefined;
}

export type SweepEvent = Pick<KubernetesEvent, "type" | "reason" | "annotations"> & { message: string };

/** What a ledger may ask of the sweep that is running. Failures are counted, not thrown. */
export interface SweepTasks {
  readonly summary: Omit<SweepSummary, "finished">;
  visit(ref: ObjectRef, uid?: string): Promise<void>;
  attempt(subject: string, work: () => Promise<void>): Promise<void>;
  /** Writes an Event on an object that needs no reconcile. */
  tell(ref: ObjectRef, uid: string, event: SweepEvent): void;
}

export interface SweepEnd {
  /** Undefined if it finished. */
  stoppedAt: Cursor | undefined;
  /** It began with the first object. */
  sawEverything: boolean;
  /** The objects whose visits had each outcome. */
  outcomes: ReadonlyMap<string, ObjectRef[]>;
  /** Undefined if no call was tried. */
  selfCall: CallOutcome | undefined;
}

/** What a controller has on record, for the length of one sweep. It spares the sweep the objects that are settled. */
export interface Ledger {
  resumeAt?: Cursor | undefined;
  recorded: ObjectRef[];
  /** Told of each wanted object in scope. */
  meet(ref: ObjectRef, metadata: Metadata, tasks: SweepTasks): "unwatched" | "settled" | "due";
  /** Told of each recorded object that its list lacks, or shows to be unwatched. */
  miss(ref: ObjectRef, tasks: SweepTasks): Promise<void>;
  close(end: SweepEnd, tasks: SweepTasks): Promise<void>;
}

export const NO_LEDGER: Ledger = {
  recorded: [],
  meet: () => "due",
  miss: () => Promise.resolve(),
  close: () => Promise.resolve(),
};

import type { Cluster } from "./cluster/cluster.ts";
import type { Delivery, Schedule } from "./schedule.ts";

export interface SourceEvent {
  cause: "add" | "update" | "delete";
  name: string;
  uid: string;
  resourceVersion: string;
}

/** Whatever restarts Pods in a run. It reaches the cluster as the actor `restarter`. */
export interface Restarter {
  notify(event: SourceEvent, delivery: Delivery | undefined): void;
  setPaused(isPaused: boolean): Promise<void>;
  cancel(object: string): Promise<void>;
  /** With 0, each takes back what has not struck yet. */
  killAfter(writes: number): void;
  refuse(calls: number): void;
  stop(): void;
}

/** `onCrash` is told of whatever the restarter throws and should not. */
export type RestarterFactory = (
  cluster: Cluster,
  schedule: Schedule,
  onCrash: (problem: string) => void,
) => Restarter;

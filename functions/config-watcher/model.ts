import type { Scope } from "../platform/controller/scope.ts";
import type { ResourceType } from "../platform/kubernetes/resources.ts";
import type { Labels, Selector } from "../platform/kubernetes/selector.ts";

// The plain data that `observe` reads and `analyze` judges. Times and durations are in milliseconds.

export const CONTROLLER = "config-watcher";

export type ObjectKind = "ConfigMap" | "Secret";

export const OBJECT_TYPES: Record<ObjectKind, ResourceType> = {
  ConfigMap: { apiVersion: "v1", kind: "ConfigMap", plural: "configmaps", namespaced: true },
  Secret: { apiVersion: "v1", kind: "Secret", plural: "secrets", namespaced: true },
};

export const STRATEGY_NAMES = ["evict", "delete", "rollout"] as const;
export type StrategyName = (typeof STRATEGY_NAMES)[number];

export interface ObjectRef {
  kind: ObjectKind;
  namespace: string;
  name: string;
}

/** The settings that bear on a decision. */
export interface Rules {
  scope: Scope;
  labels: Selector;
  fingerprintKey: string | undefined;
  restartDelay: number;
  workloadAnnotations: boolean;
  dryRun: boolean;
}

/** An object's `data` and `binaryData`, with each value replaced by its hash. */
export interface Content {
  /** Sorted by key. */
  hashes: [key: string, hash: string][];
  /** Tells which HMAC key made the hashes, without giving it away. */
  keyId: string | undefined;
}

/** A ConfigMap or Secret. Its values are already reduced to hashes. */
export interface Config {
  uid: string;
  resourceVersion: string;
  createdAt: number;
  labels: Labels;
  annotations: Labels;
  content: Content;
  /** A writer that owns no data set our annotations after the last write of data. */
  annotatedLast: boolean;
}

/** How a Pod refers to the object. */
export interface Reads {
  /** Undefined if it takes every key. */
  keys: string[] | undefined;
  /** It can start without the object. */
  optional: boolean;
}

export interface OwnerRef {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
}

export interface Pod {
  name: string;
  uid: string;
  resourceVersion: string;
  createdAt: number;
  /** It matches `podDeleteSelector`. */
  selected: boolean;
  reads: Reads | undefined;
  controller: OwnerRef | undefined;
  /** Its `controller-revision-hash`. */
  revision: string | undefined;
  started: boolean;
  terminating: boolean;
  finished: boolean;
  mirror: boolean;
  /** One of config-watcher's own. */
  own: boolean;
  /** It carries `skipRestart`. */
  exempt: boolean;
  /** Undefined unless it is Ready. */
  readySince: number | undefined;
  hasProbe: boolean;
  /** By when its probes expect it to be Ready. */
  startsBy: number;
  restarted: boolean;
  /** The kubelet's or scheduler's reason, such as `CrashLoopBackOff`, if it is failing. */
  trouble: string | undefined;
}

/** A number of Pods, or a percentage of those desired. */
export interface Amount {
  value: number;
  percent: boolean;
}

/** A Deployment, StatefulSet or DaemonSet, else a Pod's direct controller. */
export interface Workload extends OwnerRef {
  /** Undefined for a controller of unknown kind, which is never read. */
  spec: WorkloadSpec | undefined;
}

export interface WorkloadSpec {
  resourceVersion: string;
  desired: number;
  maxUnavailable: Amount | undefined;
  minReady: number;
  /** The labels that all of its Pods have. */
  matchLabels: Labels;
  paused: boolean;
  onDelete: boolean;
  pastDeadline: boolean;
  /** By its status, it has Pods of an outdated template, or has yet to see its latest spec. */
  outdated: boolean;
  /** A StatefulSet's newest revision, and the lowest ordinal that its partition lets be replaced. */
  updateRevision: string | undefined;
  firstOrdinal: number;
  /** The change of this object that its template was last patched for. */
  restartedFor: string | undefined;
  /** Another tool's annotation asks for a restart when this object changes. */
  optedIn: boolean;
}

/** 32 bits tell apart the few hundred Pods that share a second or a wave. */
export function shortUid({ uid }: { uid: string }): string {
  return uid.slice(0, 8);
}

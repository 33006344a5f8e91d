import type { Event } from "../platform/controller/controller.ts";
import type { Labels, Selector } from "../platform/kubernetes/selector.ts";
import type { Window } from "../platform/scheduling/window.ts";
import type { RebootRecord } from "./record.ts";

export const CONTROLLER = "node-reboot";
/** Names its Service, its account and its Lease. */
export const APP = "config-watcher-node-reboot";

/** As an annotation it asks for a reboot. As a label it makes the source report the Node. */
export const REBOOT = "k8spatterns.io/reboot";
/** A label on a Node that holds a slot. Its value is the step. */
export const REBOOTING = "k8spatterns.io/rebooting";
/** The label that the agent's DaemonSet selects. */
export const APPROVED = "k8spatterns.io/reboot-approved";
/** An annotation that is written in the same patch as our cordon, so no crash can leave one without the other. */
export const CORDONED = "k8spatterns.io/reboot-cordoned";
/** The cluster autoscaler removes no Node on which this annotation is exactly "true". */
export const SCALE_DOWN_DISABLED = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
/** Written in the same patch as that, if it is we who set it. It holds the earlier value, or nothing. */
export const SCALE_DOWN_WAS = "k8spatterns.io/reboot-scale-down-was";
/** An annotation with the last boot ID for which /var/run/reboot-required became a request. */
export const REQUIRED = "k8spatterns.io/reboot-required";
/** Names the DaemonSet that looks for that file, and labels its Pods. */
export const SENTINEL = "config-watcher-reboot-required";

/** An agent is known by the prefix of its annotations. */
export const OUR_AGENT = "k8spatterns.io";
export const PEERS = ["flatcar-linux-update.v1.flatcar-linux.net", "container-linux-update.v1.coreos.com"];

export interface Rules {
  /** Nodes without these labels are neither rebooted nor counted. */
  labels: Selector;
  window: Window | undefined;
  slots: number;
  drainTimeout: number;
  rebootTimeout: number;
  settle: number;
  /** A Pod that matches any of these holds its Node back. */
  blockingPods: Selector[];
}

export interface Node {
  name: string;
  uid: string;
  resourceVersion: string;
  labels: Labels;
  annotations: Labels;
  ready: boolean;
  unschedulable: boolean;
  /** Empty if the kubelet reports none. */
  bootId: string;
  /** Those that keep Pods away, as `key=value:effect`. Kubernetes' own, which mirror conditions, are left out. */
  taints: string[];
  /** The Pods that hold it back, as `namespace/name`. Known only where its Pods or all Nodes were read. */
  blockingPods: string[];
}

export interface Pod {
  namespace: string;
  name: string;
  uid: string;
  node: string | undefined;
  labels: Labels;
  /** Rounded down to a second. */
  createdAt: number;
  /** It tolerates the cordon's taint, or was made with its Node's name. */
  ignoresCordon: boolean;
  /** The kind of its controller. */
  controller: string | undefined;
  mirror: boolean;
  finished: boolean;
  terminating: boolean;
  detached: boolean;
  /** It runs this function. */
  own: boolean;
}

export interface Observed {
  name: string;
  record: RebootRecord;
  /** Undefined if it has been deleted. */
  node: Node | undefined;
  /** The Node's. Read only until its approval. */
  pods: Pod[];
  /** Every Node that is counted. Read only when one could start. */
  allNodes: Node[];
  /** The boot in which it last reported /var/run/reboot-required. */
  requiredBoot?: string | undefined;
}

/** A JSON merge patch, in which null removes a key. */
export interface NodePatch {
  labels: Record<string, string | null>;
  annotations: Record<string, string | null>;
  unschedulable?: boolean;
}

/** What one reconcile does, in this order. */
export interface Decision {
  outcome: string;
  record?: RebootRecord | undefined;
  patch?: NodePatch | undefined;
  /** Makes a request for the Node. It takes no slot, so it leaves the Lease alone. */
  request?: NodePatch;
  evict?: Pod[];
  events?: Event[];
  requeueAt?: number | undefined;
  /** Other Nodes that can now start. */
  wake?: string[];
}

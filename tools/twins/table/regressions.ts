import type { Situation } from "../situation.ts";
import { BAD_THEN_REVERT, group, HOST_PORT, onePerNode, QUICK_PROBE, REVOKED, rolling } from "./parts.ts";

/** In each of these, a template patch once did better than config-watcher. */
export const REGRESSIONS: Situation[] = group("regression", [
  {
    name: "the extra Pod needs a Node that an autoscaler has yet to start",
    app: { replicas: 1 },
    nodes: { count: 1, room: 1, autoscaler: true },
  },
  {
    name: "a revoked password leaves 3 Pods unready under a budget",
    app: { replicas: 3, container: QUICK_PROBE },
    budget: { minAvailable: 2 },
    steps: REVOKED,
  },
  {
    name: "one replica with a ReadWriteOncePod volume",
    app: { replicas: 1, spec: rolling(1, 1) },
    exclusiveVolume: true,
  },
  {
    name: "one replica with a host port",
    app: { replicas: 1, spec: rolling(1, 1), container: HOST_PORT },
    nodes: { count: 1 },
  },
  {
    name: "anti-affinity by pod-template-hash, on as many Nodes as replicas",
    app: { replicas: 2, podSpec: onePerNode(["pod-template-hash"]) },
    nodes: { count: 2 },
  },
  {
    name: "a policy requires every Pod to have a controller",
    app: { replicas: 2 },
    podPolicy:
      "has(object.metadata.ownerReferences) && " +
      "object.metadata.ownerReferences.exists(owner, has(owner.controller) && owner.controller)",
  },
  {
    name: "a DaemonSet's selector also matches the Deployment's Pods",
    app: { replicas: 1 },
    overlappingDaemonSet: true,
  },
  {
    // A ReplicaSet would rather remove a Pod that shares its Node. `minReadySeconds` keeps the twin from going on.
    name: "a pause while the bad replacement is Ready between crashes, alone on its Node",
    app: { replicas: 2, spec: { minReadySeconds: 60 } },
    nodes: { count: 1, room: 2 },
    steps: [
      "addNode",
      { edit: "crash" },
      { podsOn: "crash", become: "ready" },
      "pause",
      { podsOn: "crash", become: "crashing" },
    ],
  },
  { name: "Reloader's annotation on a single replica", app: { replicas: 1 }, reloader: true },
  {
    name: "Reloader's annotation on a one-Pod StatefulSet with minAvailable 1",
    app: { kind: "StatefulSet", replicas: 1 },
    reloader: true,
    budget: { minAvailable: 1 },
  },
  {
    name: "8 replicas under rollout get a bad value, then its revert",
    app: { replicas: 8 },
    strategy: "rollout",
    steps: BAD_THEN_REVERT,
  },
]);

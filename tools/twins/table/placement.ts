import type { Situation } from "../situation.ts";
import { group, HOST_PORT, HOSTNAME, onePerNode, OWN_PODS, rolling } from "./parts.ts";

function spreadEvenly(matchLabelKeys?: string[]): Situation["app"]["podSpec"] {
  const constraint = { maxSkew: 1, topologyKey: HOSTNAME, whenUnsatisfiable: "DoNotSchedule" };
  return { topologySpreadConstraints: [{ ...constraint, labelSelector: OWN_PODS, matchLabelKeys }] };
}

const KEEPS_ITS_HASH = "has(object.metadata.labels) && 'pod-template-hash' in object.metadata.labels";

/** Something stands in the way of an extra Pod, or of detaching an old one. */
export const PLACEMENT_ROWS: Situation[] = group("placement", [
  { name: "full Nodes, 4 replicas", app: { replicas: 4 }, nodes: { count: 2, room: 2 } },
  {
    name: "a full Node, 1 replica that may be unavailable",
    app: { replicas: 1, spec: rolling(1, 1) },
    nodes: { count: 1, room: 1 },
  },
  { name: "full Nodes, and no Pod may be unavailable", app: { replicas: 2 }, nodes: { count: 2, room: 1 } },
  {
    name: "full Nodes, a budget of maxUnavailable 0",
    app: { replicas: 4 },
    nodes: { count: 2, room: 2 },
    budget: { maxUnavailable: 0 },
    twinBreaksBudget: "only an old Pod can make room for a new one, and the budget lets none go",
  },
  {
    name: "room for one extra Pod, and maxSurge 100%",
    app: { replicas: 3, spec: rolling("100%", 0) },
    nodes: { count: 2, room: 2 },
  },
  {
    name: "an autoscaler, 3 replicas, and no Pod may be unavailable",
    app: { replicas: 3 },
    nodes: { count: 3, room: 1, autoscaler: true },
  },
  {
    name: "one Pod to a Node, and a spare Node",
    app: { replicas: 2, podSpec: onePerNode() },
    nodes: { count: 3 },
  },
  {
    name: "one Pod to a Node, no spare Node, and slow stops",
    app: { replicas: 2, spec: rolling(1, 1), podSpec: onePerNode(), stopDelay: "5s" },
    nodes: { count: 2 },
  },
  { name: "a spread constraint", app: { replicas: 4, podSpec: spreadEvenly() } },
  {
    name: "a spread constraint by pod-template-hash",
    app: { replicas: 3, podSpec: spreadEvenly(["pod-template-hash"]) },
    nodes: { count: 3 },
  },
  { name: "a host port, 1 replica, and a spare Node", app: { replicas: 1, container: HOST_PORT } },
  { name: "a host port on every Node", app: { replicas: 2, spec: rolling(1, 1), container: HOST_PORT } },
  {
    name: "a ReadWriteOncePod volume, and no Pod may be unavailable",
    app: { replicas: 1 },
    exclusiveVolume: true,
  },
  {
    name: "a ReadWriteOncePod volume in a StatefulSet",
    app: { kind: "StatefulSet", replicas: 1 },
    exclusiveVolume: true,
  },
  { name: "a full quota, 4 replicas", app: { replicas: 4 }, quota: 4 },
  {
    name: "a full quota, 1 replica that may be unavailable",
    app: { replicas: 1, spec: rolling(1, 1) },
    quota: 1,
  },
  { name: "a full quota, and no Pod may be unavailable", app: { replicas: 2 }, quota: 2 },
  {
    name: "a quota with room for one extra Pod, and maxSurge 100%",
    app: { replicas: 3, spec: rolling("100%", 0) },
    quota: 4,
  },
  { name: "a policy refuses every detach, 1 replica", app: { replicas: 1 }, podPolicy: KEEPS_ITS_HASH },
  { name: "a policy refuses every detach, 4 replicas", app: { replicas: 4 }, podPolicy: KEEPS_ITS_HASH },
]);

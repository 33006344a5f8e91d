import { listOf } from "../../platform/phrases.ts";
import type { Node } from "../model.ts";
import { backoffOf, type Reboot, rebootOf } from "../record.ts";
import { blocked, type Hold, holdOnStart, type Situation, waiting } from "./gates.ts";
import { hasOurMarks, requestsOf } from "./marks.ts";

type Place = Pick<Reboot, "node" | "zone" | "controlPlane">;

/** Which of the Nodes that pass their own gates may start now, and why each of the others may not. */
export interface Turns {
  starts: string[];
  holds: Map<string, Hold>;
}

export const NO_SLOT: Hold = waiting(
  "Waiting for its turn. Other Nodes hold every slot, or are ahead in line.",
);

export function placeOf({ name, labels }: Node): Place {
  return {
    node: name,
    zone: labels["topology.kubernetes.io/zone"],
    controlPlane: ["control-plane", "master"].some((role) => `node-role.kubernetes.io/${role}` in labels),
  };
}

/** Every instance works out the same line from the same facts, so no Node can jump it by being reconciled first. */
export function takeTurns(allNodes: Node[], situation: Situation): Turns {
  const { record, rules } = situation;
  const failures = ({ name }: Node): number => backoffOf(record, name)?.failures ?? 0;
  const line = allNodes
    .filter((node) => requestsOf(node, rules).length > 0 && !rebootOf(record, node.name))
    .filter((node) => !hasOurMarks(node) && !holdOnStart(node, situation))
    .map((node) => ({ node, place: placeOf(node), failures: failures(node) }))
    .sort(
      (a, b) =>
        Number(a.place.controlPlane) - Number(b.place.controlPlane) ||
        a.failures - b.failures ||
        compare(a.place.zone ?? "", b.place.zone ?? "") ||
        compare(a.node.name, b.node.name),
    );

  // A Node that is down for its reboot holds a slot already, and must not count twice.
  const down = allNodes.filter((node) => (!node.ready || hasOurMarks(node)) && !rebootOf(record, node.name));
  const active: Place[] = [...record.reboots];
  const turns: Turns = { starts: [], holds: new Map() };
  for (const { node, place } of line) {
    const hold =
      holdForSlot(active, down, rules.slots) ??
      holdForPlace(place, active, down) ??
      holdForRoom(node, allNodes, active);
    if (hold) turns.holds.set(node.name, hold);
    else {
      turns.starts.push(node.name);
      active.push(place);
    }
  }
  return turns;
}

function holdForSlot(active: Place[], down: Node[], slots: number): Hold | undefined {
  if (active.length + down.length < slots) return undefined;
  if (down.length < slots) return NO_SLOT;
  return blocked(
    `Nodes that are out of service use up every slot: ${namesOf(down)}. Repair or delete them, or raise MAX_CONCURRENT_REBOOTS.`,
  );
}

function holdForPlace(place: Place, active: Place[], down: Node[]): Hold | undefined {
  if (active.length > 0 && [place, ...active].some(({ controlPlane }) => controlPlane))
    return waiting("Waiting for its turn. Control-plane Nodes go last, and with no other Node beside them.");
  if (active.some(({ zone }) => zone !== place.zone))
    return waiting("Waiting for its turn. Nodes of another zone are being rebooted.");
  const lost = place.controlPlane ? down.filter((node) => placeOf(node).controlPlane) : [];
  if (lost.length === 0) return undefined;
  return blocked(
    `Part of the control plane is out of service already: ${namesOf(lost)}. Repair that first, or etcd could lose its quorum.`,
  );
}

/** A Node with a taint that this one lacks, as a control-plane Node has, is no home for this one's Pods. */
function holdForRoom(node: Node, allNodes: Node[], active: Place[]): Hold | undefined {
  const homes = allNodes.filter(
    (other) => other !== node && other.taints.every((taint) => node.taints.includes(taint)),
  );
  const isActive = ({ name }: Node): boolean => active.some((place) => place.node === name);
  if (homes.some((other) => other.ready && !other.unschedulable && !isActive(other))) return undefined;
  if (homes.some(isActive))
    return waiting("Waiting for its turn. Its Pods need a Node that is being rebooted.");
  return blocked(
    "No other Node is Ready, schedulable and free of further taints, so this one's Pods would have nowhere to go. Add or uncordon a Node, or reboot this one by hand.",
  );
}

function namesOf(nodes: Node[]): string {
  return listOf(nodes.map(({ name }) => name));
}

function compare(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

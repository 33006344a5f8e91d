import type { Group } from "../targets/groups.ts";
import { delayGate } from "./delay.ts";
import type { Facts, Gate, Wait } from "./gate.ts";
import { pauseGate } from "./pause.ts";

/** In order. A workload waits at the first that is closed. */
const GATES: Gate[] = [pauseGate, delayGate];

export function closedGate(group: Group, facts: Facts, now: number): Wait | undefined {
  for (const gate of GATES) {
    const wait = gate(group, facts, now);
    if (wait) return wait;
  }
  return undefined;
}

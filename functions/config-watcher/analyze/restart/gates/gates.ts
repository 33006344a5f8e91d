import type { WorkloadRestart } from "../../workload/workload-restart.ts";
import { annotationsGate } from "./annotations.ts";
import { canaryGate } from "./canary.ts";
import { capGate } from "./cap.ts";
import { delayGate } from "./delay.ts";
import type { Facts, Gate, Wait } from "./gate.ts";
import { haltGate } from "./halt.ts";
import { intervalGate } from "./interval.ts";
import { orderGate } from "./order.ts";
import { pauseGate } from "./pause.ts";
import { windowGate } from "./window.ts";

/** In order. The cap comes last, so that no slot is taken by a workload that would then wait. */
const GATES = {
  pause: pauseGate,
  delay: delayGate,
  annotations: annotationsGate,
  halt: haltGate,
  order: orderGate,
  window: windowGate,
  interval: intervalGate,
  canary: canaryGate,
  cap: capGate,
} satisfies Record<string, Gate>;

export type ClosedGate = Wait & { name: keyof typeof GATES };

export function closedGates(member: WorkloadRestart, facts: Facts, now: number): ClosedGate[] {
  return (Object.keys(GATES) as ClosedGate["name"][]).flatMap((name) => {
    const wait = GATES[name](member, facts, now);
    return wait ? { ...wait, name } : [];
  });
}

export function stopsEverything({ wait }: Wait): boolean {
  return wait === "RestartPaused" || wait === "RestartDelayed";
}

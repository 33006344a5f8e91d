import { SECOND } from "../../../platform/duration.ts";
import { slotOf } from "./gates/cap.ts";
import { startsPods } from "../workload/strategies/strategy.ts";
import type { WorkloadPlan } from "./workload-plan.ts";

/** A slot is stored before its workload's status, so another instance's may look idle for this long. */
const TO_BEGIN = 30 * SECOND;

/** The slots that one object needs from here on. */
export interface Holdings {
  held: string[];
  waits: boolean;
}

export const NO_HOLDINGS: Holdings = { held: [], waits: false };

/** A slot is kept from a workload's first action until it finishes, stalls or is deleted. */
export function holdingsOf(
  plans: WorkloadPlan[],
  before: ReadonlyMap<string, number>,
  { stalled, now }: { stalled: boolean; now: number },
): Holdings {
  const held = plans.filter(({ group, step, gate, done, resting }) => {
    if (step && startsPods(step.actions) && !gate) return true;
    const takenAt = before.get(slotOf(group));
    if (takenAt === undefined || done || stalled || resting === "held") return false;
    return group.status?.startedAt !== undefined || (!group.status && now - takenAt < TO_BEGIN);
  });
  return {
    held: held.map(({ group }) => slotOf(group)),
    waits: plans.some(({ gate }) => gate?.name === "cap"),
  };
}

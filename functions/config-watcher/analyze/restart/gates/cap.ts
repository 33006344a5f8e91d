import { keyOf } from "../../../../platform/kubernetes/resources.ts";
import { count } from "../../../../platform/phrases.ts";
import { freeFor, isTaken } from "../../../../platform/scheduling/semaphore.ts";
import type { Group } from "../../workload/workload-restart.ts";
import type { Gate } from "./gate.ts";

/** A workload that has lost its slot, by a stall or a pause, needs one again. */
export const capGate: Gate = (group, { slots, rules, fleet }) => {
  const limit = rules.maxConcurrentRestarts;
  if (!slots || limit === undefined || group.stale.length === 0 || isTaken(slots, slotOf(group)))
    return undefined;
  if (freeFor(slots, keyOf(group.ref), limit) > fleet.admitted) return undefined;
  const message = `waiting for a slot, because MAX_CONCURRENT_RESTARTS allows ${count(limit, "workload")} to restart at a time.`;
  return { wait: "RestartQueued", message };
};

export function slotOf({ workload, ref }: Group): string {
  return workload?.uid ?? ref.namespace;
}

import { listOf } from "../../../../platform/phrases.ts";
import { isBystander, provenFor } from "../object-restart.ts";
import { isProven } from "../../workload/capacity.ts";
import { describeGroup } from "../../workload/workload-restart.ts";
import { type Gate, isAtNewContent } from "./gate.ts";

/** One workload goes first. With 1 proven 2 more may be in flight, with 3 proven 4, and so on. */
export const canaryGate: Gate = (group, { policy, fleet }, now) => {
  if (policy.canary === false || !isAtNewContent(group) || isProven(group, now)) return undefined;
  if (isBystander(group, fleet, now) || fleet.unproven.length <= provenFor(group, fleet)) return undefined;
  const message = `waiting for a new Pod of ${listOf(fleet.unproven.map(describeGroup), 3)} to become available.`;
  return { wait: "RestartQueued", message };
};

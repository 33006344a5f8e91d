import { listOf } from "../../../../platform/phrases.ts";
import { isAlreadyUnhealthy, provenFor } from "../object-restart.ts";
import { isProven } from "../../workload/capacity.ts";
import { describeWorkload } from "../../workload/workload-restart.ts";
import { type Gate, isAtNewContent } from "./gate.ts";

/** One workload goes first. With 1 proven 2 more may be in flight, with 3 proven 4, and so on. */
export const canaryGate: Gate = {
  name: "canary",
  state: "queued",
  check(member, { policy, object }, now) {
    if (policy.canary === false || !isAtNewContent(member) || isProven(member, now)) return undefined;
    if (isAlreadyUnhealthy(member, object, now) || object.unproven.length <= provenFor(member, object))
      return undefined;
    const message = `waiting for a new Pod of ${listOf(object.unproven.map(describeWorkload), 3)} to become available.`;
    return { wait: "RestartQueued", message };
  },
};

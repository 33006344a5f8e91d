import { listOf } from "../../../../platform/phrases.ts";
import { describeWorkload } from "../../workload/workload-restart.ts";
import { mayBeCanary, proofsFor } from "../object-restart.ts";
import { type Gate, isAtNewContent } from "./gate.ts";

/** One workload goes first. With 1 proven 2 more may be in flight, with 3 proven 4, and so on. */
export const canaryGate: Gate = {
  name: "canary",
  state: "queued",
  lets: "superseded",
  check(member, { policy, object }) {
    if (policy.canary === false || !isAtNewContent(member) || member.hasProof || !mayBeCanary(member))
      return undefined;
    const ahead = object.unproven.filter((other) => other !== member);
    const proofs = proofsFor(member, object);
    if (ahead.length <= proofs || (member.wasUnhealthy && proofs > 0)) return undefined;
    const message = `waiting for a Pod of ${listOf(ahead.map(describeWorkload), 3)} to become available on the new content.`;
    return { wait: "RestartQueued", message };
  },
};

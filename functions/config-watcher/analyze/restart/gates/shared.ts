import { keyOf } from "../../../../platform/kubernetes/resources.ts";
import { mayBeCanary } from "../object-restart.ts";
import { isSharedHalted, roomIn } from "../shared-standing.ts";
import { type Gate, isAtNewContent } from "./gate.ts";

// Their messages name no other namespace, since any team may read them.

export const sharedHaltGate: Gate = {
  name: "sharedHalt",
  state: "held",
  lets: "none",
  toldBy: "object",
  isShared: true,
  check(member, { shared, rules }) {
    if (!shared || !isAtNewContent(member) || !isSharedHalted(shared, rules, keyOf(member.ref)))
      return undefined;
    const message =
      "held, because this same content has failed in a workload of another namespace. Fix or revert it where it comes from. The administrator of config-watcher can see where it failed.";
    return { wait: "RestartHalted", message };
  },
};

export const sharedCanaryGate: Gate = {
  name: "sharedCanary",
  state: "queued",
  lets: "superseded",
  toldBy: "object",
  isShared: true,
  check(member, { shared, policy }, now) {
    if (
      !shared ||
      policy.canary === false ||
      !isAtNewContent(member) ||
      member.hasProof ||
      !mayBeCanary(member)
    )
      return undefined;
    const own = keyOf(member.ref);
    if (own in shared.trying || shared.proofs.includes(own) || roomIn(shared, now) > 0) return undefined;
    return {
      wait: "RestartQueued",
      message: "waiting while a workload in another namespace tries this same content.",
    };
  },
};

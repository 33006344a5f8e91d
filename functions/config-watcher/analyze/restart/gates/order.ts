import { mayBeCanary, orderOf } from "../object-restart.ts";
import { type Gate, isAtNewContent, isAtStart } from "./gate.ts";

/** A Job checks or follows one content, so between it and a workload the order holds afresh for each edit. */
export const orderGate: Gate = {
  name: "order",
  state: "queued",
  lets: "broken",
  toldBy: "object",
  check(member, { object }) {
    const lower = object.unfinished.filter((other) => orderOf(other) < orderOf(member));
    const ahead = isAtStart(member)
      ? lower[0]
      : isAtNewContent(member) && lower.find((other) => !mayBeCanary(member) || !mayBeCanary(other));
    if (!ahead) return undefined;
    return {
      wait: "RestartQueued",
      message: `waiting for the workloads with restartOrder ${orderOf(ahead)} to finish.`,
    };
  },
};

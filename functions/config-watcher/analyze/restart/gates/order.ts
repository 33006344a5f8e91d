import { hasBegun } from "../../workload/workload-restart.ts";
import { mayBeCanary, orderOf } from "../object-restart.ts";
import { type Gate, isAtStart } from "./gate.ts";

/**
 * A Job checks or follows one content, so between it and a workload the order holds afresh for each edit.
 * A failing workload waits for Jobs alone, since its failure has halted the rest.
 */
export const orderGate: Gate = {
  name: "order",
  state: "queued",
  lets: "broken",
  toldBy: "object",
  check(member, { object }) {
    const { missed, phase } = member;
    if (!missed || (hasBegun(member) && phase !== "refused")) return undefined;
    const waitsForAll = !mayBeCanary(member) || (isAtStart(member) && phase !== "failing");
    const ahead = object.unfinished.find(
      (other) => orderOf(other) < orderOf(member) && (waitsForAll || !mayBeCanary(other)),
    );
    if (!ahead) return undefined;
    return {
      wait: "RestartQueued",
      message: `waiting for the workloads with restartOrder ${orderOf(ahead)} to finish.`,
    };
  },
};

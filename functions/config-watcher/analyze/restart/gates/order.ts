import { orderOf } from "../object-restart.ts";
import { type Gate, isAtStart } from "./gate.ts";

export const orderGate: Gate = {
  name: "order",
  state: "queued",
  lets: "broken",
  toldBy: "object",
  check(
    member,
    {
      object: {
        unfinished: [lowest],
      },
    },
  ) {
    if (!isAtStart(member) || !lowest || orderOf(lowest) >= orderOf(member)) return undefined;
    return {
      wait: "RestartQueued",
      message: `waiting for the workloads with restartOrder ${orderOf(lowest)} to finish.`,
    };
  },
};

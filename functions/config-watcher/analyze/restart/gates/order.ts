import { orderOf } from "../object-restart.ts";
import { type Gate, isAtStart } from "./gate.ts";

export const orderGate: Gate = (
  group,
  {
    fleet: {
      unfinished: [lowest],
    },
  },
) => {
  if (!isAtStart(group) || !lowest || orderOf(lowest) >= orderOf(group)) return undefined;
  return {
    wait: "RestartQueued",
    message: `waiting for the workloads with restartOrder ${orderOf(lowest)} to finish.`,
  };
};

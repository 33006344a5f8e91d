import { describe } from "../../../../platform/kubernetes/resources.ts";
import { STRATEGIES } from "../../workload/strategies/strategies.ts";
import type { Gate } from "./gate.ts";

/** Another object's halt. It holds a workload between waves too, since each new Pod would read the content that failed. */
export const holdGate: Gate = {
  name: "halt",
  state: "blocked",
  lets: "none",
  toldBy: "object",
  isForeign: true,
  check({ heldBy, missed, strategy }) {
    if (!heldBy || !missed || !STRATEGIES[strategy].takesCanary) return undefined;
    const message = `held, because the restart for ${describe(heldBy)} has halted, and new Pods would read that content too. Fix that object, or run config-watcher cancel on it.`;
    return { wait: "RestartHalted", message };
  },
};

import { keysOf } from "../detect/changes.ts";
import { changedKeys } from "../events.ts";
import type { Gate } from "./gate.ts";

/** The emergency stop. It holds a workload between waves, too. */
export const pauseGate: Gate = (_group, { restart, policy, install }) => {
  if (!policy.paused && install.pausedAt === undefined) return undefined;
  const remedy = policy.paused ? "Remove the paused annotation" : "Run config-watcher resume";
  const message = `${changedKeys(keysOf(restart.changes))} The restart is pending, but paused. ${remedy} to let it go ahead.`;
  return { wait: "RestartPaused", message };
};

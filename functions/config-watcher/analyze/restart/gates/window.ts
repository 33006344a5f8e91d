import { formatTime } from "../../../../platform/duration.ts";
import { opensAt } from "../../../../platform/scheduling/window.ts";
import { type Gate, isAtStart } from "./gate.ts";

export const windowGate: Gate = (group, { rules }, now) => {
  const window = group.policy.restartWindow ?? rules.restartWindow;
  const until = window && isAtStart(group) ? opensAt(window, now) : now;
  if (until <= now) return undefined;
  const message = `waiting for the restart window "${window?.text}", which opens at ${formatTime(until)}.`;
  return { wait: "RestartQueued", message, until };
};

import { formatDuration, MINUTE } from "../../../../platform/duration.ts";
import { keysOf } from "../../change/changes.ts";
import { changedKeys } from "../../report/event.ts";
import type { Gate } from "./gate.ts";

/** Edits put a restart off, but by no more than five delays, or a minute if that is longer. */
export const delayGate: Gate = {
  name: "delay",
  state: "delayed",
  lets: "none",
  check(_group, { restart, policy, rules }, now) {
    const { startedAt, firstEditAt, lastEditAt, changes } = restart;
    const delay = startedAt === undefined ? (policy.restartDelay ?? rules.restartDelay) : 0;
    const quietAt = delay === 0 ? 0 : Math.min(lastEditAt + delay, firstEditAt + Math.max(5 * delay, MINUTE));
    const until = Math.max(quietAt, ...changes.map(({ cutoff }) => cutoff?.holdUntil ?? 0));
    if (now >= until) return undefined;
    const when = delay > 0 ? `once there has been no edit for ${formatDuration(delay)}` : "within a second";
    return {
      wait: "RestartDelayed",
      message: `${changedKeys(keysOf(changes))} The restart begins ${when}.`,
      until,
    };
  },
};

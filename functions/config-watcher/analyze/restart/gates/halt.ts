import { describe } from "../../../../platform/kubernetes/resources.ts";
import { listOf } from "../../../../platform/phrases.ts";
import { isHalted } from "../object-restart.ts";
import { describeWorkload } from "../../workload/workload-restart.ts";
import { type Gate, isAtNewContent } from "./gate.ts";

export const haltGate: Gate = {
  name: "halt",
  state: "blocked",
  toldBy: "object",
  check(member, { object }) {
    if (!isAtNewContent(member)) return undefined;
    if (member.haltedBy) {
      const message = `held, because the restart for ${describe(member.haltedBy)} has halted, and new Pods would read that content too. Fix that object, or run config-watcher cancel on it.`;
      return { wait: "RestartHalted", message };
    }
    // One that failed for want of room to surge may still begin another way.
    if (!isHalted(object) || (member.status?.noSurge && object.failing.includes(member))) return undefined;
    const failing = listOf(object.failing.map(describeWorkload), 3);
    const message = `held, because the new Pods of ${failing} are failing. Fix or revert the content, raise maxFailures to go on regardless, or run config-watcher cancel.`;
    return { wait: "RestartHalted", message };
  },
};

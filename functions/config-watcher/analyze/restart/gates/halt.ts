import { describe } from "../../../../platform/kubernetes/resources.ts";
import { listOf } from "../../../../platform/phrases.ts";
import { isHalted } from "../object-restart.ts";
import { describeGroup } from "../../workload/workload-restart.ts";
import { type Gate, isAtNewContent } from "./gate.ts";

export const haltGate: Gate = (group, { fleet }) => {
  if (!isAtNewContent(group)) return undefined;
  if (group.haltedBy) {
    const message = `held, because the restart for ${describe(group.haltedBy)} has halted, and new Pods would read that content too. Fix that object, or run config-watcher cancel on it.`;
    return { wait: "RestartHalted", message };
  }
  // One that failed for want of room to surge may still begin another way.
  if (!isHalted(fleet) || (group.status?.noSurge && fleet.failing.includes(group))) return undefined;
  const failing = listOf(fleet.failing.map(describeGroup), 3);
  const message = `held, because the new Pods of ${failing} are failing. Fix or revert the content, raise maxFailures to go on regardless, or run config-watcher cancel.`;
  return { wait: "RestartHalted", message };
};

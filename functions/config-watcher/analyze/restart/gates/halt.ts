import { listOf } from "../../../../platform/phrases.ts";
import { describeWorkload } from "../../workload/workload-restart.ts";
import { isHalted } from "../object-restart.ts";
import { type Gate, isAtNewContent } from "./gate.ts";

export const haltGate: Gate = {
  name: "halt",
  state: "blocked",
  lets: "none",
  toldBy: "object",
  check(member, { object }) {
    if (!isAtNewContent(member) || !isHalted(object)) return undefined;
    const failing = listOf(object.failing.map(describeWorkload), 3);
    const message = `held, because the new content is failing in ${failing}. Fix or revert the content, raise maxFailures to go on regardless, or run config-watcher cancel.`;
    return { wait: "RestartHalted", message };
  },
};

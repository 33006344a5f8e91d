import type { Event } from "../../platform/controller/controller.ts";
import { formatTime } from "../../platform/duration.ts";
import { listOf } from "../../platform/phrases.ts";
import { opensAt } from "../../platform/scheduling/window.ts";
import type { Node, Rules } from "../model.ts";
import { backoffOf, type RebootRecord } from "../record.ts";
import { event } from "./events.ts";
import { pausedBy } from "./marks.ts";

/** Why a Node may not go on, and when time alone ends that. */
export interface Hold {
  event: Event;
  until?: number;
}

export interface Situation {
  record: RebootRecord;
  rules: Rules;
  now: number;
}

type Gate = (node: Node, situation: Situation) => Hold | undefined;

export function waiting(message: string, until?: number): Hold {
  return { event: event("RebootWaiting", message), until };
}

export function blocked(message: string): Hold {
  return { event: event("RebootBlocked", message) };
}

const pause: Gate = (node) => {
  const key = pausedBy(node);
  return key ? waiting(`The Node is paused by ${key}. Remove that to let the reboot go on.`) : undefined;
};

const window: Gate = (_node, { rules, now }) => {
  const opening = rules.window ? opensAt(rules.window, now) : now;
  if (opening <= now) return undefined;
  return waiting(`REBOOT_WINDOW (${rules.window?.text}) is closed until ${formatTime(opening)}.`, opening);
};

const pods: Gate = ({ blockingPods }) =>
  blockingPods.length > 0
    ? waiting(
        `REBOOT_BLOCKING_PODS matches ${listOf(blockingPods)} on this Node. The reboot waits until each has ended or lost its label.`,
      )
    : undefined;

/** Whatever kept one Node down, such as a bad kernel, would meet the next one too. So spare slots do not help. */
const halt: Gate = (_node, { record }) => {
  const overdue = record.reboots.filter(({ step }) => step === "overdue").map(({ node }) => node);
  if (overdue.length === 0) return undefined;
  return blocked(
    `All reboots have halted, because ${listOf(overdue)} did not come back from one. Repair or delete that Node, or cancel its reboot.`,
  );
};

const bootId: Gate = (node) =>
  node.bootId
    ? undefined
    : blocked("The Node has no status.nodeInfo.bootID, so a reboot could not be checked. Check its kubelet.");

const readiness: Gate = ({ ready }) =>
  ready
    ? undefined
    : waiting("The Node is not Ready, so no agent can run on it. It starts once it is Ready.");

const backoff: Gate = ({ name }, { record, now }) => {
  const { until = now } = backoffOf(record, name) ?? {};
  return until > now
    ? waiting(`Its drain timed out. The next try is at ${formatTime(until)}.`, until)
    : undefined;
};

/** Asked until the moment of approval. One that closes during a drain ends it. */
const THROUGHOUT = [pause, window, halt, bootId, pods];

export function holdOnDrain(node: Node, situation: Situation): Hold | undefined {
  return firstHold(THROUGHOUT, node, situation);
}

export function holdOnStart(node: Node, situation: Situation): Hold | undefined {
  return firstHold([...THROUGHOUT, readiness, backoff], node, situation);
}

function firstHold(gates: Gate[], node: Node, situation: Situation): Hold | undefined {
  return gates.map((gate) => gate(node, situation)).find((hold) => hold !== undefined);
}

import type { Event } from "../../platform/controller/controller.ts";
import { formatDuration, formatTime, HOUR, SECOND } from "../../platform/duration.ts";
import { truncate } from "../../platform/printable.ts";
import { APP, type Node, OUR_AGENT, type Pod } from "../model.ts";
import { type Backoff, backoffOf, type Reboot, type Step } from "../record.ts";
import { namesOf, planDrain } from "./drain.ts";
import { event } from "./events.ts";
import { holdOnDrain, type Situation } from "./gates.ts";
import { agentsAsked, requestsOf, showsApproval } from "./marks.ts";

/** Pods and budgets send this function no events, so a drain is polled. */
export const DRAIN_POLL = 2 * SECOND;
/** A Node's changes do come as events. This only makes up for one that is lost. */
const NODE_POLL = 10 * SECOND;
/**
 * The scheduler may have chosen the Node just before the cordon, and bind that Pod just after. Evictions wait as long,
 * so that a replacement's creation time, which is in whole seconds, is later than the drain's start.
 */
const CORDON_GRACE = SECOND;
const LONGEST_BACKOFF = 6 * HOUR;

export interface Progress extends Situation {
  reboot: Reboot;
  node: Node;
  pods: Pod[];
}

/** Where a Node that holds a slot goes next. */
export interface Move {
  reboot: Reboot;
  event?: Event | undefined;
  backoff?: Backoff;
  evict?: Pod[];
  requeueAt?: number;
}

export function nextMove(progress: Progress): Move {
  const { step } = progress.reboot;
  if (step === "releasing") return { reboot: progress.reboot };
  return step === "draining" ? whileDraining(progress) : afterApproval(progress);
}

/** Stores what a drain waits for, so that it is told once and not at every poll. */
export function noting(reboot: Reboot, blocker: Event | undefined): Move {
  const text = blocker && truncate(blocker.message, 500);
  return text === undefined || text === reboot.blocker
    ? { reboot }
    : { reboot: { ...reboot, blocker: text }, event: blocker };
}

function to(step: Step, { reboot, now }: Progress, told?: Event, changes: Partial<Reboot> = {}): Move {
  return {
    reboot: { ...reboot, step, since: now, blocker: undefined, ...changes },
    event: told,
    requeueAt: now,
  };
}

function whileDraining(progress: Progress): Move {
  const { reboot, node, pods, rules, now } = progress;
  const [agent] = requestsOf(node, rules);
  if (!agent) return to("releasing", progress, CANCELLED);
  const hold = holdOnDrain(node, progress);
  if (hold) return to("releasing", progress, postponed(hold.event.message));

  // The Pods were listed after the Node was read. Only under a cordon does that list stay complete.
  const { remaining, evict, blocker } = planDrain(pods, reboot.startedAt);
  if (now < reboot.since + CORDON_GRACE) return { reboot, requeueAt: reboot.since + CORDON_GRACE };
  if (node.unschedulable && node.ready && remaining.length === 0) {
    const returned = planDrain(pods).remaining;
    const but =
      returned.length > 0 ? `, but for ${namesOf(returned)}, which came in spite of the cordon` : "";
    const who = agent === OUR_AGENT ? "The agent" : `The agent of ${agent}`;
    const approved = event(
      "RebootApproved",
      `The Node is drained${but}. ${who} may now end boot ${node.bootId}.`,
    );
    return to("approved", progress, approved, { agent, bootId: node.bootId, approvedAt: now });
  }
  if (now >= reboot.startedAt + rules.drainTimeout) return giveUp(progress, remaining);
  if (!node.unschedulable) return { reboot, requeueAt: now };
  return { ...noting(reboot, node.ready ? blocker : NOT_READY), evict, requeueAt: now + DRAIN_POLL };
}

function giveUp(progress: Progress, remaining: Pod[]): Move {
  const { reboot, node, record, rules, now } = progress;
  const failures = (backoffOf(record, node.name)?.failures ?? 0) + 1;
  // With the default timeout: 15m, 30m, 1h and so on, up to 6h.
  const until = now + Math.min(rules.drainTimeout * 2 ** (failures - 1), LONGEST_BACKOFF);
  const left = remaining.length > 0 ? `Still on it: ${namesOf(remaining)}. ` : "";
  const blocker = truncate(left + (reboot.blocker ?? "If drains need longer, raise DRAIN_TIMEOUT."), 700);
  const message = `The Node was not drained in ${formatDuration(rules.drainTimeout)}, so it is put back without a reboot. It tries again from ${formatTime(until)}, behind the other Nodes. ${blocker}`;
  return {
    ...to("releasing", progress, event("DrainTimedOut", message)),
    backoff: { node: node.name, uid: node.uid, failures, since: now, until, blocker },
  };
}

function afterApproval(progress: Progress): Move {
  const { reboot, node, rules, now } = progress;
  const { step, agent, approvedAt = now } = reboot;
  const isAsked = requestsOf(node, rules).includes(agent);
  // Until a peer's agent has started, its request from the old boot would look like a new one.
  const isBack =
    hasRebooted(progress) && node.ready && (agent === OUR_AGENT || !agentsAsked(node).includes(agent));
  if (isBack) return step === "settling" ? whileSettling(progress) : to("settling", progress);
  if (step === "overdue") {
    // A peer's agent drops its request after every reboot, which is no cancel.
    const isCancelled = !isAsked && (agent === OUR_AGENT || !hasRebooted(progress));
    return isCancelled && !showsApproval(node, agent) ? to("releasing", progress, CANCELLED) : { reboot };
  }

  const isUntouched = node.ready && !hasRebooted(progress);
  if (step === "withdrawn" && isUntouched) return whileWithdrawn(progress);
  const deadline = approvedAt + rules.rebootTimeout;
  if (now >= deadline) {
    const blocker = whyOverdue(progress);
    const message = `The reboot did not finish in ${formatDuration(rules.rebootTimeout)}, so all reboots have halted. ${blocker}`;
    return to("overdue", progress, event("RebootTimedOut", message), { blocker });
  }
  if (!isUntouched && step !== "down") return to("down", progress);
  if (isUntouched && (!isAsked || isApprovalStale(progress))) return to("withdrawn", progress);
  return { reboot, requeueAt: Math.min(deadline, now + NODE_POLL) };
}

function hasRebooted({ node, reboot }: Progress): boolean {
  return node.bootId !== "" && node.bootId !== reboot.bootId;
}

/** A crash can put minutes between storing an approval and writing it to the Node. */
function isApprovalStale(progress: Progress): boolean {
  const { reboot, node, pods } = progress;
  if (reboot.step !== "approved" || showsApproval(node, reboot.agent)) return false;
  return (
    !node.unschedulable ||
    planDrain(pods, reboot.startedAt).remaining.length > 0 ||
    !!holdOnDrain(node, progress)
  );
}

function whileSettling(progress: Progress): Move {
  const { reboot, node, rules, now } = progress;
  const settledAt = reboot.since + rules.settle;
  if (now < settledAt) return { reboot, requeueAt: Math.min(settledAt, now + NODE_POLL) };
  const cordon = reboot.cordonedByUs
    ? "It is uncordoned."
    : "It stays cordoned, since that cordon is not ours.";
  const message = `The Node is back with boot ID ${node.bootId}, ${formatDuration(now - reboot.startedAt)} after its drain began. ${cordon}`;
  return to("releasing", progress, event("RebootCompleted", message), { rebooted: true });
}

/** The agent may have acted already, and Kubernetes takes about 50 s to see that a Node has gone. */
function whileWithdrawn(progress: Progress): Move {
  const { reboot, node, rules, now } = progress;
  // The wait counts from when the Node stopped showing the approval.
  if (showsApproval(node, reboot.agent)) return to("withdrawn", progress);
  const safeAt = reboot.since + 2 * rules.settle;
  if (now < safeAt) return { reboot, requeueAt: Math.min(safeAt, now + NODE_POLL) };
  const isAsked = requestsOf(node, rules).length > 0;
  return to("releasing", progress, isAsked ? postponed("Its approval was withdrawn.") : CANCELLED);
}

function whyOverdue(progress: Progress): string {
  const { reboot, node } = progress;
  if (!node.ready) return "The Node is not Ready. Repair it or delete it.";
  if (hasRebooted(progress))
    return `The Node has rebooted, but ${reboot.agent}/reboot-needed is still "true". Check that its agent has started.`;
  const agent = reboot.agent === OUR_AGENT ? `the DaemonSet ${APP}-agent` : `the agent of ${reboot.agent}`;
  return `The Node is Ready with the same boot ID, so it has not rebooted. Check ${agent}. Then reboot the Node by hand, or withdraw the request: config-watcher reboot --cancel ${node.name}`;
}

function postponed(why: string): Event {
  return event("RebootPostponed", `The Node is put back without a reboot, and its request stands. ${why}`);
}

const CANCELLED = event("RebootCancelled", "The request was withdrawn, so the Node is put back.");
const NOT_READY = event(
  "DrainWaiting",
  "Waiting for the Node to be Ready again. If that lasts, check its kubelet.",
);

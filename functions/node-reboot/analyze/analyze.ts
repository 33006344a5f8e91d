import { count } from "../../platform/phrases.ts";
import type { Decision, Node, Observed, Rules } from "../model.ts";
import { backoffOf, type Reboot, rebootOf, withBackoff, withReboot } from "../record.ts";
import { explainFailures, type FailedEviction, namesOf, planDrain } from "./drain.ts";
import { event } from "./events.ts";
import { type Hold, holdOnStart } from "./gates.ts";
import { hasOurMarks, isOursToUncordon, patchFor, requestFor, requestProblem, requestsOf } from "./marks.ts";
import { DRAIN_POLL, nextMove, noting } from "./steps.ts";
import { NO_SLOT, placeOf, takeTurns } from "./turns.ts";

/** One step for one Node. */
export function analyze(observed: Observed, rules: Rules, now: number): Decision {
  const { name, node, record } = observed;
  const reboot = rebootOf(record, name);
  const recorded = reboot ?? backoffOf(record, name);
  if (recorded && recorded.uid !== node?.uid) return forgetDeleted(observed, rules, now);
  if (!node) return { outcome: "unwatched" };
  if (reboot) return advance(observed, node, reboot, rules, now);
  if (hasOurMarks(node)) return releaseUnrecorded(observed, node, now);
  const request = requestFor(node, observed.requiredBoot, rules);
  if (request) {
    const told = event(
      "RebootRequired",
      "/var/run/reboot-required exists on the Node, so it asks for a reboot.",
    );
    return { outcome: "requested", request, events: [told], requeueAt: now };
  }
  if (requestsOf(node, rules).length > 0) return startOrWait(observed, node, rules, now);

  const problem = requestProblem(node);
  return {
    outcome: problem ? "invalid" : "unwatched",
    record: recorded && withBackoff(record, name, undefined),
    events: problem ? [event("InvalidRequest", problem)] : [],
  };
}

/** What follows from the evictions that `analyze` asked for. */
export function analyzeEvictions(
  { name, record }: Observed,
  failures: FailedEviction[],
  now: number,
): Decision {
  const reboot = rebootOf(record, name);
  const move = reboot && noting(reboot, explainFailures(failures));
  return {
    outcome: "draining",
    record: move?.event && withReboot(record, name, move.reboot),
    events: move?.event ? [move.event] : [],
    // Many Pods end at once, so the first look after an eviction comes early.
    requeueAt: now + (failures.length > 0 ? DRAIN_POLL : DRAIN_POLL / 4),
  };
}

/** Under `DRY_RUN` no Node ever takes its turn, so each request is told what its own drain would meet. */
export function analyzeDryRun(observed: Observed, rules: Rules, now: number): Decision {
  const { name, node, pods, record } = observed;
  const { outcome, events = [], request } = analyze(observed, rules, now);
  if (rebootOf(record, name) || (node && hasOurMarks(node))) {
    const message =
      "A reboot is in progress, and DRY_RUN leaves it as it is. Unset DRY_RUN to let it finish.";
    return { outcome: "dryRun", events: [event("DryRun", message)] };
  }
  if (request) {
    const message =
      "DRY_RUN is set. /var/run/reboot-required exists on the Node, so it would ask for a reboot.";
    return { outcome: "dryRun", events: [event("DryRun", message)] };
  }
  if (!node || requestsOf(node, rules).length === 0) return { outcome, events };
  const { remaining, blocker } = planDrain(pods);
  const message = [
    `DRY_RUN is set. The Node would be cordoned, drained of ${count(remaining.length, "Pod")} and rebooted.`,
    remaining.length > 0 && `They are ${namesOf(remaining)}.`,
    blocker?.type === "Warning" && blocker.message,
    outcome === "waiting" && events[0]?.message,
  ];
  return { outcome: "dryRun", events: [event("DryRun", message.filter(Boolean).join(" "))] };
}

function startOrWait({ record, allNodes }: Observed, node: Node, rules: Rules, now: number): Decision {
  const situation = { record, rules, now };
  const wait = ({ event, until }: Hold, wake: string[] = []): Decision => {
    return { outcome: "waiting", events: [event], requeueAt: until, wake };
  };
  const hold = holdOnStart(node, situation);
  const { starts, holds } = takeTurns(allNodes, situation);
  // Those ahead may have no label, or have missed their event. They would hold this one up until the next sweep.
  const others = starts.filter((name) => name !== node.name);
  if (hold || !starts.includes(node.name)) return wait(hold ?? holds.get(node.name) ?? NO_SLOT, others);

  const reboot = begin(node, requestsOf(node, rules)[0] ?? "", now);
  const cordon = reboot.cordonedByUs ? "is cordoned" : "was cordoned already, and will stay so";
  return {
    outcome: reboot.step,
    record: withReboot(record, node.name, reboot),
    patch: patchFor(node, reboot),
    events: [event("DrainStarted", `The Node ${cordon}. Its Pods are evicted for a reboot.`)],
    requeueAt: now,
  };
}

function begin(node: Node, agent: string, now: number): Reboot {
  const { uid, bootId } = node;
  const cordonedByUs = isOursToUncordon(node);
  return { ...placeOf(node), uid, bootId, agent, cordonedByUs, step: "draining", since: now, startedAt: now };
}

function advance(observed: Observed, node: Node, stored: Reboot, rules: Rules, now: number): Decision {
  const { record, pods } = observed;
  if (stored.step === "releasing" && !patchFor(node, stored))
    return letPodsReturn(observed, stored, rules, now);

  // Someone may have set or lifted a cordon between our storing the step and our patch.
  const cordonedByUs = isOursToUncordon(node);
  const reboot = cordonedByUs === stored.cordonedByUs ? stored : { ...stored, cordonedByUs };
  const move = nextMove({ reboot, node, pods, record, rules, now });
  const patch = patchFor(node, move.reboot);
  let next = withReboot(record, node.name, move.reboot);
  if (move.backoff || move.reboot.rebooted) next = withBackoff(next, node.name, move.backoff);
  return {
    outcome: move.reboot.step,
    record: move.reboot === stored ? undefined : next,
    patch,
    // Evictions wait for a reconcile that has nothing else to write.
    evict: patch || move.reboot !== stored ? [] : move.evict,
    events: move.event ? [move.event] : [],
    requeueAt: patch || move.reboot !== stored ? now : move.requeueAt,
  };
}

/** A Pod that can run only on this Node starts after the uncordon. The next drain must not take its peers meanwhile. */
function letPodsReturn(observed: Observed, reboot: Reboot, rules: Rules, now: number): Decision {
  const { releasedAt = now } = reboot;
  const settledAt = releasedAt + rules.settle;
  if (now >= settledAt) return freeSlot(observed, rules, now);
  const blocker = "The Node is back in service. It keeps its slot for REBOOT_SETTLE, while its Pods start.";
  const next = withReboot(observed.record, reboot.node, { ...reboot, releasedAt, blocker });
  return {
    outcome: reboot.step,
    record: reboot.releasedAt === undefined ? next : undefined,
    requeueAt: settledAt,
  };
}

/** It is reconciled once more, since its request may still stand. */
function freeSlot({ name, node, record, allNodes }: Observed, rules: Rules, now: number): Decision {
  const next = withReboot(record, name, undefined);
  const wake = takeTurns(allNodes, { record: next, rules, now }).starts.filter((other) => other !== name);
  return { outcome: "released", record: next, wake, requeueAt: node && now };
}

/** A Node with the same name and another UID is a new Node. */
function forgetDeleted(observed: Observed, rules: Rules, now: number): Decision {
  const { name, record } = observed;
  const told = event("NodeDeleted", "The Node was deleted during its reboot, which frees its slot.");
  return {
    ...freeSlot({ ...observed, record: withBackoff(record, name, undefined) }, rules, now),
    events: rebootOf(record, name) ? [told] : [],
  };
}

function releaseUnrecorded({ record }: Observed, node: Node, now: number): Decision {
  const reboot: Reboot = { ...begin(node, "", now), step: "releasing" };
  const message =
    "The Node is marked as rebooting, but the Lease has no record of it. It is put back, and starts over if its request stands. Check that nothing deletes the Lease, and that node-reboot is installed only once.";
  return {
    outcome: reboot.step,
    record: withReboot(record, node.name, reboot),
    patch: patchFor(node, reboot),
    events: [event("RecordLost", message)],
    requeueAt: now,
  };
}

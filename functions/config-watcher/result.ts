import { SECOND } from "../platform/duration.ts";
import { keyOf } from "../platform/kubernetes/resources.ts";
import { nextInLine } from "../platform/scheduling/semaphore.ts";
import { analyze } from "./analyze/analyze.ts";
import type { Detection } from "./analyze/change/detect-change.ts";
import { restEvent } from "./analyze/change/up-to-date.ts";
import type { Event } from "./analyze/report/event.ts";
import { unstoredEvent } from "./analyze/report/refusals.ts";
import type { Plan } from "./analyze/restart/plan.ts";
import type { StepResult } from "./analyze/workload/step-result.ts";
import { isDisruptive, ownerOf } from "./analyze/workload/step.ts";
import { isLive, type ObjectRef, type Pod, refOfKey, type Rules } from "./model.ts";
import { TargetReader } from "./observe/targets.ts";
import type { Settings } from "./settings.ts";
import { isFollowed, type ObjectRecord } from "./state/object-record.ts";
import { othersIn } from "./state/workload-record.ts";

// What a reconcile has come to, and what comes next.

export interface Result {
  outcome: Plan["outcome"];
  events: Event[];
  requeueAt: number | undefined;
  uid: string | undefined;
  results: StepResult[];
  /** The detection as it would be if the object were read again now. */
  after: Detection;
  /** Other objects that may now be able to go on. */
  wake: ObjectRef[];
}

/** A worker's reconcile takes no more steps than this, so that others get their turn. */
export const WORKER_STEPS = 64;

interface Done {
  before: Detection;
  after: Detection;
  plan: Plan;
  results: StepResult[];
  /** False if the end of the restart could not be stored yet. */
  isStored: boolean;
  /** Nothing was written and no Pod has changed, so the plan still stands. */
  isIdle: boolean;
  /** There are Pods to reattach or slots to free, which this reconcile had no time for. */
  leftOver: boolean;
  /** Other namespaces' copies of the content, which wait for this one. */
  copies: ObjectRef[];
}

/** `after` and `reader` take in what has just been done. Only whoever has stored something tells of it. */
export function resultOf(done: Done, reader: TargetReader, rules: Rules, now: number): Result {
  const { before, after, plan, results, isStored } = done;
  const unstored = results.flatMap(({ retry, error }) => (retry === "failure" && error ? error : []));
  const hopeless =
    unstored.length === results.length ? unstoredEvent(after.record, unstored, now) : undefined;
  const told = results.flatMap(({ step, lease }) => (lease ? step.events : []));
  const isEnd = ({ reason }: Event): number => Number(reason === "RestartCompleted");
  const events = [...(isStored ? plan.events : []), ...told, ...(hopeless ? [hopeless] : [])];

  const atRest = restEvent(before.stored.record, after, events);
  const stands = isStored && plan.steps.length === 0 && (done.isIdle || plan.requeueAt === undefined);
  // A step that could not be confirmed or stored would be planned again at once.
  const isStuck = unstored.length > 0 || (results.length === 0 && plan.steps.length > 0 && reader.expectsAny);
  const nextAt = done.leftOver ? now : stands ? plan.requeueAt : nextReconcileAt(after, reader, rules, now);
  return {
    outcome: isStored ? plan.outcome : "restarting",
    events: [...events.sort((a, b) => isEnd(a) - isEnd(b)), ...(atRest ? [atRest] : [])],
    uid: before.config?.uid ?? after.record?.object.uid,
    results,
    after,
    wake: before.request.storeOnly
      ? []
      : [...nextForSlot(after, rules, plan.slots !== undefined), ...waitingOn(results), ...done.copies],
    requeueAt: nextAt === undefined || hopeless ? undefined : Math.max(nextAt, isStuck ? now + SECOND : now),
  };
}

/** When the next reconcile is due, going by what is already known: at once if it would have anything to do or tell. */
export function nextReconcileAt(
  detection: Detection,
  reader: TargetReader,
  rules: Rules,
  now: number,
): number | undefined {
  const restart = detection.record?.restart;
  if (!restart) return undefined;
  const { steps, events, slots, shared, outcome, requeueAt } = analyze(
    { ...detection, sweptAt: undefined },
    reader.targets,
    rules,
    now,
  );
  reader.expect(steps.slice(0, WORKER_STEPS).filter(isDisruptive).map(ownerOf));
  return steps.length > 0 || events.length > 0 || slots || shared || outcome !== restart.state
    ? now
    : requeueAt;
}

/** Whether a restart that has stopped or ended may have Pods to put back. `pods` is undefined if they were not read. */
export function leavesPodsDetached(
  before: ObjectRecord | undefined,
  after: ObjectRecord | undefined,
  pods: Pod[] | undefined,
  { stateOwner }: Pick<Settings, "stateOwner">,
): boolean {
  // A trial claims no Pod, so those that it sees are the install's.
  if (stateOwner !== undefined) return false;
  if (after?.restart) return after.restart.surging === true && !isFollowed(after.restart);
  return pods ? pods.some((pod) => pod.detached && isLive(pod)) : before?.restart?.surging === true;
}

/** Whoever frees a slot wakes the next in line, and so does whoever finds one kept for a waiter that has not come. */
function nextForSlot(
  { request, slots }: Detection,
  { maxConcurrentRestarts }: Rules,
  hasChanged: boolean,
): ObjectRef[] {
  const own = keyOf(request.ref);
  if (!slots || maxConcurrentRestarts === undefined || !(hasChanged || own in slots.waiters)) return [];
  const line = nextInLine(slots, maxConcurrentRestarts);
  return (line.includes(own) && !hasChanged ? [] : line).flatMap((key) =>
    key === own ? [] : (refOfKey(key) ?? []),
  );
}

/** The other objects whose restarts have a part in a workload that this one has finished, and may have mended. */
function waitingOn(results: StepResult[]): ObjectRef[] {
  const finished = results.flatMap(({ step: { member }, lease }) =>
    lease && member.phase === "done" ? member : [],
  );
  const others = finished
    .flatMap(({ record, ref }) => othersIn(record, ref))
    .filter(([, { blockers = [] }]) => blockers.length > 0);
  return [...new Map(others.map(([ref]) => [keyOf(ref), ref])).values()];
}

import type { Request } from "../platform/controller/controller.ts";
import { SECOND } from "../platform/duration.ts";
import { failedWith } from "../platform/kubernetes/errors.ts";
import type { VersionedLease } from "../platform/kubernetes/leases.ts";
import { act } from "./act/act.ts";
import { reattachAtRest } from "./act/reattach.ts";
import { analyze, needsTargets } from "./analyze/analyze.ts";
import { asStored, detectChange, type Detection, type Observed } from "./analyze/change/detect-change.ts";
import { restEvent } from "./analyze/change/up-to-date.ts";
import type { Targets } from "./analyze/pods/targets.ts";
import type { Event } from "./analyze/report/event.ts";
import { permissionEvent } from "./analyze/report/refusals.ts";
import { isOnlyRecount, type Plan } from "./analyze/restart/plan.ts";
import type { StepResult } from "./analyze/workload/step-result.ts";
import { isDisruptive, ownerOf } from "./analyze/workload/step.ts";
import type { Context } from "./context.ts";
import type { ObjectRef } from "./model.ts";
import { TargetReader } from "./observe/targets.ts";
import { conclude, type Result, leavesPodsDetached, nextForSlot } from "./result.ts";

export interface Reconciled extends Result {
  uid: string | undefined;
  results: StepResult[];
  /** The detection as it would be if the object were read again now. */
  after: Detection;
  /** Other objects for which a slot is free. */
  wake: ObjectRef[];
}

/** A worker's reconcile is kept short, so that others get their turn. Whoever asked for the summary wants it whole. */
const BATCHES = { worker: { budget: 2 * SECOND, steps: 64 }, caller: { budget: 10 * SECOND, steps: 256 } };

/** One object: observe, analyze, act, store. */
export async function reconcile(
  context: Context,
  request: Request<ObjectRef>,
  reader: TargetReader,
  sweptAt: number | undefined,
): Promise<Reconciled> {
  const { state, settings, clock } = context;
  const { budget, steps: maxSteps } = BATCHES[request.cause === "continue" ? "worker" : "caller"];

  // Observe.
  const detect = (observed: Observed): Detection => ({
    ...detectChange(observed, settings, clock.now()),
    sweptAt,
  });
  const wouldEnd = (kept: Observed): boolean =>
    kept.stored.record?.restart?.startedAt !== undefined &&
    analyze(detect(kept), reader.targets, settings, clock.now()).ended;
  const read = await reader.object.read(context, request, wouldEnd);
  const detection = detect(read.observed);
  const targets = await observeTargets(context, detection, read.lease, reader, budget);

  // Analyze, and once more if anything that it would act on had to be read again.
  let plan = analyze(detection, targets, settings, clock.now());
  const acting = plan.steps.slice(0, maxSteps).filter(isDisruptive).map(ownerOf);
  if (await reader.confirm(context, acting, { ending: plan.ended }))
    plan = analyze(detection, reader.targets, settings, clock.now());
  const steps = plan.steps
    .slice(0, maxSteps)
    .filter((step) => !isDisruptive(step) || reader.isConfirmed(ownerOf(step), clock.now()));
  if (request.storeOnly && detection.outcome === "changed") reader.readAhead(context, detection);

  // Act. Slots and the change are stored before any Pod is touched.
  const slots = request.storeOnly ? undefined : plan.slots;
  if (slots && read.slotsLease) await state.writeSlots(read.slotsLease, slots);
  const canWait = plan.ended || isOnlyRecount(detection.stored.record, plan.record, clock.now());
  const lease = canWait ? read.lease : await state.writeRecord(read.lease, plan.record);
  const results = await act(context, steps, (workload) => reader.workloads.leaseOf(workload));
  reader.learn(results, clock.now());

  // Store. The end of a restart comes only after its workloads' own.
  const isStored = !plan.ended || (await storeEnd(context, lease, plan, results));
  const after = {
    ...asStored(detection, isStored ? plan.record : detection.record),
    slots: slots ?? detection.slots,
  };
  const mustReattach = leavesPodsDetached(detection.stored.record, after.record, reader.listedPods, settings);
  const mayReattach = !request.storeOnly && steps.length === 0;
  if (mustReattach && mayReattach) await reattachAtRest(context, request.ref, lease, after.record);
  if (!plan.ended && !mustReattach && !results.some(({ retry }) => retry))
    reader.object.keep({ ...read, observed: after, lease });

  const done = { plan, results, isStored, leftOver: (mustReattach && !mayReattach) || plan.slots !== slots };
  const conclusion = conclude(done, after, reader.targets, settings, clock.now());
  const atRest = restEvent(detection.stored.record, after, conclusion.events);
  return {
    ...conclusion,
    events: atRest ? [...conclusion.events, atRest] : conclusion.events,
    uid: detection.config?.uid ?? after.record?.object.uid,
    results,
    after,
    wake: request.storeOnly ? [] : nextForSlot(after, settings, slots !== undefined),
  };
}

async function observeTargets(
  context: Context,
  detection: Detection,
  lease: VersionedLease,
  reader: TargetReader,
  budget: number,
): Promise<Targets | Event | undefined> {
  if (!needsTargets(detection)) return undefined;
  try {
    return await reader.read(context, detection, { storeOnly: detection.request.storeOnly, budget });
  } catch (error) {
    if (failedWith(error, "forbidden")) return permissionEvent(error);
    // Some changes are known only from the event, which may not come again.
    if (detection.outcome === "changed") await context.state.writeRecord(lease, detection.record);
    throw error;
  }
}

/** False if it is left to the next reconcile. Throwing would lose the Events of the steps that have been stored. */
async function storeEnd(
  { state }: Context,
  lease: VersionedLease,
  plan: Plan,
  results: StepResult[],
): Promise<boolean> {
  if (results.filter(({ retry }) => !retry).length < plan.steps.length) return false;
  try {
    await state.writeRecord(lease, plan.record);
    return true;
  } catch (error) {
    if (results.length === 0) throw error;
    return false;
  }
}

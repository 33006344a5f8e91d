import type { Request } from "../platform/controller/controller.ts";
import { SECOND } from "../platform/duration.ts";
import { failedWith } from "../platform/kubernetes/errors.ts";
import type { VersionedLease } from "../platform/kubernetes/leases.ts";
import { act } from "./act/act.ts";
import { reattachAtRest } from "./act/reattach.ts";
import { analyze, needsTargets } from "./analyze/analyze.ts";
import { asStored, detectChange, type Detection } from "./analyze/change/detect-change.ts";
import { sharedIdOf } from "./analyze/change/scope.ts";
import type { Targets } from "./analyze/pods/targets.ts";
import type { Event } from "./analyze/report/event.ts";
import { permissionEvent } from "./analyze/report/refusals.ts";
import { isOnlyRecount, type Plan } from "./analyze/restart/plan.ts";
import { copiesToWake } from "./analyze/restart/shared.ts";
import type { StepResult } from "./analyze/workload/step-result.ts";
import { isDisruptive, ownerOf } from "./analyze/workload/step.ts";
import type { Context } from "./context.ts";
import type { ObjectRef } from "./model.ts";
import { TargetReader } from "./observe/targets.ts";
import { leavesPodsDetached, type Result, resultOf, WORKER_STEPS } from "./result.ts";

/** A worker's reconcile is kept short, so that others get their turn. Whoever asked for the summary wants it whole. */
const BATCHES = {
  worker: { budget: 2 * SECOND, steps: WORKER_STEPS },
  caller: { budget: 10 * SECOND, steps: 256 },
};

/** One object: observe, analyze, act, store. */
export async function reconcile(
  context: Context,
  request: Request<ObjectRef>,
  reader: TargetReader,
  sweptAt: number | undefined,
): Promise<Result> {
  const { state, settings, clock } = context;
  const { budget, steps: maxSteps } = BATCHES[request.cause === "continue" ? "worker" : "caller"];

  // Observe.
  const read = await reader.object.read(context, request, reader.expectsAny);
  const { reconnectedAt } = context.kubernetes;
  const detection = detectChange({ ...read.observed, sweptAt, reconnectedAt }, settings, read.readAt);
  const targets = await observeTargets(context, detection, read.lease, reader, budget);

  // Analyze. A step that rests on an old read is left to the next reconcile, which follows at once.
  const plan = analyze(detection, targets, settings, clock.now());
  const listed = reader.pods.resourceVersion;
  const steps = plan.steps
    .slice(0, maxSteps)
    .filter((step) => !isDisruptive(step) || reader.isConfirmed(ownerOf(step), clock.now()));
  if (request.storeOnly && detection.outcome === "changed") reader.readAhead(context, detection);

  // Act. Slots, the shared record and the change are stored before any Pod is touched.
  const slots = request.storeOnly ? undefined : plan.slots;
  if (slots && read.slotsLease) await state.writeSlots(read.slotsLease, slots);
  if (plan.shared && read.sharedLease) await state.writeShared(read.sharedLease, plan.shared);
  const canWait = plan.ended || isOnlyRecount(detection.stored.record, plan.record, clock.now());
  const lease = canWait ? read.lease : await state.writeRecord(read.lease, plan.record);
  const results = await act(context, steps, (workload) => reader.workloads.leaseOf(workload));
  reader.learn(results, clock.now());

  // Store. The end of a restart comes only after its workloads' own.
  const isStored = !plan.ended || (await storeEnd(context, lease, plan, results));
  const after = {
    ...asStored(detection, isStored ? plan.record : detection.record),
    slots: slots ?? detection.slots,
    shared: plan.shared ?? detection.shared,
  };
  const mustReattach = leavesPodsDetached(detection.stored.record, after.record, reader.listedPods, settings);
  const mayReattach = !request.storeOnly && steps.length === 0;
  if (mustReattach && mayReattach) await reattachAtRest(context, request.ref, lease, after.record);
  if (!plan.ended && !mustReattach && !results.some(({ retry }) => retry))
    reader.object.keep({ ...read, observed: after, lease });

  const isIdle = lease === read.lease && !slots && !plan.shared && listed === reader.pods.resourceVersion;
  const leftOver = (mustReattach && !mayReattach) || plan.slots !== slots;
  const copies = await waitingCopies(context, detection, after);
  return resultOf(
    { before: detection, after, plan, results, isStored, isIdle, leftOver, copies },
    reader,
    settings,
    clock.now(),
  );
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

/** Those in other namespaces that can now go on, or have news. If this fails, the next sweep comes to them. */
async function waitingCopies(
  { state, settings, clock }: Context,
  before: Detection,
  after: Detection,
): Promise<ObjectRef[]> {
  const hasLeft = before.stored.record?.restart?.waitsFor && !after.record?.restart?.waitsFor;
  if (!before.shared || !after.shared || !before.config || (before.shared === after.shared && !hasLeft))
    return [];
  const most = copiesToWake(before.shared, after.shared, settings, clock.now());
  return most > 0 ? state.waitingFor(sharedIdOf(before.config), most).catch(() => []) : [];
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

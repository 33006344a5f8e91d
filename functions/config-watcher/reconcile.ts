import type { Request } from "../platform/controller/controller.ts";
import { SECOND } from "../platform/duration.ts";
import { ApiError, failedWith } from "../platform/kubernetes/errors.ts";
import { Conflict, type VersionedLease } from "../platform/kubernetes/leases.ts";
import { act } from "./act/act.ts";
import { permissionEvent, unstoredEvent } from "./analyze/action-errors.ts";
import { asStored, detectChange, type Detection } from "./analyze/detect/detect-change.ts";
import type { Event } from "./analyze/events.ts";
import { analyze, leavesPodsDetached, needsTargets, nextForSlot, nextReconcileAt } from "./analyze/plan.ts";
import type { StepResult } from "./analyze/results.ts";
import type { Plan } from "./analyze/status.ts";
import { isDisruptive, ownerOf } from "./analyze/step.ts";
import type { Targets } from "./analyze/targets/groups.ts";
import type { Context } from "./context.ts";
import type { ObjectRef } from "./model.ts";
import { observeObject } from "./observe/object.ts";
import { TargetReader } from "./observe/targets.ts";
import { reattachUnclaimed } from "./reattach.ts";
import { amend, type ObjectRecord } from "./state/object-record.ts";

export interface Reconciled {
  outcome: Plan["outcome"];
  uid: string | undefined;
  events: Event[];
  results: StepResult[];
  /** The detection as it would be if the object were read again now. */
  after: Detection;
  requeueAt: number | undefined;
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

  const { observed, lease, slotsLease } = await observeObject(context, request);
  const detection = { ...detectChange(observed, settings, clock.now()), sweptAt };
  const targets = await observeTargets(context, detection, lease, reader, budget);

  let plan = analyze(detection, targets, settings, clock.now());
  const acting = plan.steps.slice(0, maxSteps).filter(isDisruptive).map(ownerOf);
  if (await reader.confirm(context, acting, { ending: plan.ended }))
    plan = analyze(detection, reader.targets, settings, clock.now());
  const steps = plan.steps
    .slice(0, maxSteps)
    .filter((step) => !isDisruptive(step) || reader.isConfirmed(ownerOf(step), clock.now()));

  const slots = request.storeOnly ? undefined : plan.slots;
  if (slots && slotsLease) await state.writeSlots(slotsLease, slots);
  // A change is stored before any Pod is touched, and the end of a restart only after its workloads' own.
  const written = plan.ended ? lease : await state.writeRecord(lease, plan.record);
  const results = await act(context, steps, (workload) => reader.workloads.leaseOf(workload));
  reader.learn(results, clock.now());
  const isStored = !plan.ended || (await storeEnd(context, lease, plan, results));
  const record = isStored ? plan.record : detection.record;

  // A trial claims no Pod, so those that it sees are the install's.
  const mustReattach =
    settings.stateOwner === undefined &&
    leavesPodsDetached(detection.stored.record, record, reader.pods.isListed ? reader.pods.pods : undefined);
  const isTidy = !mustReattach || (!request.storeOnly && steps.length === 0);
  if (mustReattach && isTidy) await reattach(context, written, record, request.ref);

  const after = { ...asStored(detection, record), slots: slots ?? detection.slots };
  const isWaiting = isStored && plan.requeueAt === undefined && plan.steps.length === 0;
  const unstored = results.flatMap(({ retry, error }) => (retry === "failure" && error ? error : []));
  // A step that could not be confirmed or stored would be planned again at once.
  const soonest =
    clock.now() + (unstored.length > 0 || (steps.length === 0 && plan.steps.length > 0) ? SECOND : 0);
  const hopeless =
    unstored.length > 0 && unstored.length === results.length
      ? unstoredEvent(record, unstored, clock.now())
      : undefined;
  const nextAt =
    !isTidy || plan.slots !== slots
      ? soonest
      : isWaiting
        ? undefined
        : nextReconcileAt(after, reader.targets, settings, clock.now());
  const told = results.flatMap(({ step, lease: stored }) => (stored ? step.events : []));
  return {
    outcome: isStored ? plan.outcome : "restarting",
    uid: observed.config?.uid ?? record?.object.uid,
    events: inOrder([...(isStored ? plan.events : []), ...told, ...(hopeless ? [hopeless] : [])]),
    results,
    after,
    requeueAt: nextAt === undefined || hopeless ? undefined : Math.max(nextAt, soonest),
    wake: request.storeOnly ? [] : nextForSlot(after, settings, slots !== undefined),
  };
}

/** If it fails, the record keeps its mark and the next sweep tries again. */
async function reattach(
  context: Context,
  lease: VersionedLease,
  record: ObjectRecord | undefined,
  ref: ObjectRef,
): Promise<void> {
  try {
    await reattachUnclaimed(context, ref.namespace);
    if (record?.restart)
      await context.state.writeRecord(
        lease,
        amend(record, () => ({ surging: undefined })),
      );
  } catch (error) {
    if (!(error instanceof ApiError || error instanceof Conflict)) throw error;
  }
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

/** A restart's end is told after its workloads' news. */
function inOrder(events: Event[]): Event[] {
  return events.toSorted(
    (a, b) => Number(a.reason === "RestartCompleted") - Number(b.reason === "RestartCompleted"),
  );
}

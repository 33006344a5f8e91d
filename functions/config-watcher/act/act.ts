import type { VersionedLease } from "../../platform/kubernetes/leases.ts";
import type { Detection } from "../analyze/change/detect-change.ts";
import { sharedIdOf } from "../analyze/change/scope.ts";
import type { Event } from "../analyze/report/event.ts";
import { isOnlyRecount, type Plan } from "../analyze/restart/plan.ts";
import { copiesToWake } from "../analyze/restart/shared.ts";
import type { StepResult } from "../analyze/workload/step-result.ts";
import type { Context } from "../context.ts";
import { isDetached, type ObjectRef, type Pod } from "../model.ts";
import type { Observation, Observer } from "../observe/observer.ts";
import { formatRecord } from "../state/formats.ts";
import { amendVersion, keepsPodsDetached, newestOf, type ObjectRecord } from "../state/object-record.ts";
import { reattachAtRest } from "./reattach.ts";
import { takeSteps } from "./steps.ts";
import { keepAndUndo } from "./undo.ts";

/** A worker's reconcile takes few enough steps that others get their turn. Whoever asked for the summary wants it whole. */
const MAX_STEPS = { worker: 64, caller: 256 };

/** What has been done about a plan. */
export interface Acted {
  results: StepResult[];
  /** False if the end of the restart could not be stored yet. */
  isStored: boolean;
  /** Some of the plan is left to the next reconcile. */
  hasMore: boolean;
  /** What has come of keeping revisions, and of an undo. */
  events: Event[];
  /** Other namespaces' copies of the content, which wait for this one. */
  copies: ObjectRef[];
}

/** Slots, the shared record and the change are stored before any Pod is touched. The end of a restart is stored last. */
export async function act(
  context: Context,
  observer: Observer,
  observation: Observation,
  plan: Plan,
): Promise<Acted> {
  const { state, clock } = context;
  const { detection, slotsLease, sharedLease } = observation;
  const { storeOnly, cause } = detection.request;
  const { reader } = observer;
  const wanted = plan.steps.slice(0, MAX_STEPS[cause === "continue" ? "worker" : "caller"]);
  const steps = await observer.confirm(context, observation, wanted);

  // The source waits for its answer, so slots that no step needs yet are left to the next reconcile.
  if (plan.slots && slotsLease && (!storeOnly || steps.length > 0))
    await state.writeSlots(slotsLease, plan.slots);
  if (plan.shared && sharedLease) await state.writeShared(sharedLease, plan.shared);
  const store = (): Promise<VersionedLease> =>
    state.writeRecord(observation.lease, asSeen(plan.record, observation));
  const canWait = plan.ended || isOnlyRecount(detection.stored.record, plan.record, clock.now());
  const lease = canWait ? observation.lease : await store();
  const results = await takeSteps(context, steps, (workload) => reader.workloads.leaseOf(workload));
  reader.learn(results, clock.now());

  const hasTakenAll = results.filter(({ retry }) => !retry).length === plan.steps.length;
  const isStored = !plan.ended || (hasTakenAll && (await storeEnd(store, results)));
  const mustReattach = isStored && leavesPodsDetached(context, detection, plan, reader.listedPods);
  if (mustReattach) await reattachAtRest(context, detection.request.ref);
  const { events, isEdited } = await keepAndUndo(context, observer, observation, plan);
  if (!plan.ended && !isEdited && !results.some(({ retry }) => retry))
    observer.keep({ ...observation, lease });

  const hasMore = !hasTakenAll || isEdited || (storeOnly === true && plan.slots !== undefined);
  return { results, isStored, hasMore, events, copies: await waitingCopies(context, detection, plan) };
}

/** Notes that the content was still there when it was read. Undefined if that would be the only reason to write. */
function asSeen(
  record: ObjectRecord | undefined,
  { detection, readAt }: Observation,
): ObjectRecord | undefined {
  const before = detection.stored.record;
  if (!record || (before && formatRecord(record) === formatRecord(before))) return undefined;
  const { id, seenAt } = newestOf(record);
  return record.goneAt === undefined
    ? amendVersion(record, id, { seenAt: Math.max(readAt, seenAt) })
    : record;
}

/** False if it is left to the next reconcile. Throwing would lose the Events of the steps that have been stored. */
async function storeEnd(store: () => Promise<VersionedLease>, results: StepResult[]): Promise<boolean> {
  try {
    await store();
    return true;
  } catch (error) {
    if (results.length === 0) throw error;
    return false;
  }
}

/** Whether a restart that has stopped or ended may have Pods to put back. `pods` is undefined if they were not read. */
function leavesPodsDetached(
  { settings }: Context,
  { stored }: Detection,
  { record }: Plan,
  pods: Pod[] | undefined,
): boolean {
  // A dry run beside an install claims no Pod, so those that it sees are the install's.
  if (settings.stateOwner !== undefined || keepsPodsDetached(record?.restart)) return false;
  return pods ? pods.some(isDetached) : keepsPodsDetached(stored.record?.restart);
}

/** Those in other namespaces that can now go on, or have news. If this fails, the next sweep comes to them. */
async function waitingCopies(
  { state, settings, clock }: Context,
  { stored, shared, config }: Detection,
  plan: Plan,
): Promise<ObjectRef[]> {
  const hasLeft = stored.record?.restart?.waitsFor && !plan.record?.restart?.waitsFor;
  if (!shared || !config || (!plan.shared && !hasLeft)) return [];
  const most = copiesToWake(shared, plan.shared ?? shared, settings, clock.now());
  return most > 0 ? state.waitingFor(sharedIdOf(config), most).catch(() => []) : [];
}

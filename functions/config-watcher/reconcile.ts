import { failedWith } from "../platform/kubernetes/errors.ts";
import { Conflict, type VersionedLease } from "../platform/kubernetes/leases.ts";
import { act } from "./act/act.ts";
import { permissionNotice } from "./act/action-errors.ts";
import { type Claimant, foreignClaim, withClaim } from "./analyze/claims.ts";
import { detectChange, type Detection } from "./analyze/detect/detect-change.ts";
import type { Notice } from "./analyze/events.ts";
import { analyze, needsTargets, type Plan } from "./analyze/plan.ts";
import type { Targets } from "./analyze/targets/groups.ts";
import type { Watcher } from "./context.ts";
import type { Hint } from "./model.ts";
import { objectsOf, observeObject } from "./observe/object.ts";
import { TargetReader } from "./observe/targets.ts";
import type { ObjectRecord, Restart } from "./state/object-record.ts";

const MAX_PASSES = 5;

export interface Reconciled {
  outcome: Plan["outcome"];
  notices: Notice[];
  /** The Pods that this look removed or set rolling. */
  restarted: string[];
  /** When to look again at the latest. Undefined if nothing is left, or it can wait for a sweep. */
  requeueAt: number | undefined;
  /** As it stands after this look. */
  detection?: Detection;
  /** Set if a hop found the restart in another's hands, and so did nothing. */
  foreignClaim?: Restart["claim"];
}

/** What a hop brings to each of its looks. */
export interface Following {
  reader: TargetReader;
  claimant: Claimant;
}

/** One look at one object: observe, analyze, act. It throws only what a later try could mend. */
export async function reconcile(watcher: Watcher, hint: Hint, following?: Following): Promise<Reconciled> {
  for (let passes = 1; ; passes++) {
    try {
      return await pass(watcher, hint, following);
    } catch (error) {
      if (error instanceof Conflict && passes < MAX_PASSES) continue;
      if (!failedWith(error, "forbidden")) throw error;
      // The record keeps the old fingerprint, so the change is found again once the permission is there.
      const notices = [permissionNotice(error)];
      watcher.reporter.report(watcher.log, hint.ref, hint.uid ?? (await uidOf(watcher, hint)), notices);
      return { outcome: "held", notices, restarted: [], requeueAt: undefined };
    }
  }
}

/** `kubectl describe` finds Events by UID. Without the right to read the object there is none to give. */
async function uidOf({ kubernetes }: Watcher, { ref }: Hint): Promise<string | undefined> {
  const object = await kubernetes.get(objectsOf(ref.kind)(ref.namespace, ref.name)).catch(() => undefined);
  return object?.metadata.uid;
}

async function pass(watcher: Watcher, hint: Hint, following: Following | undefined): Promise<Reconciled> {
  const { state, settings, reporter, log } = watcher;
  const { subject, slot } = await observeObject(watcher, hint);
  const claim = following && foreignClaim(subject.stored.record, following.claimant, Date.now());
  if (claim)
    return {
      outcome: "restarting",
      notices: [],
      restarted: [],
      requeueAt: claim.until,
      foreignClaim: claim,
    };

  const detection = detectChange(subject, settings, Date.now());
  const reader = following?.reader ?? new TargetReader();
  const decide = async (relist: boolean): Promise<Plan> =>
    analyze(detection, await observeTargets(watcher, detection, slot, reader, relist), settings, Date.now());
  let plan = await decide(false);
  if (plan.steps.length > 0 && reader.isSilent) plan = await decide(true);

  let record =
    following && plan.requeueAt ? withClaim(plan.record, following.claimant, Date.now()) : plan.record;
  const written = await state.writeRecord(slot, record);
  let { requeueAt } = plan;
  let restarted: string[] = [];
  try {
    if (record && plan.steps.length > 0) {
      const acted = await act(watcher, record, plan.steps, reader.waveSlots);
      const learned = await remember(watcher, written, acted.record);
      ({ record, restarted } = acted);
      // A refusal is reported, and a lost race run again, by the next look.
      if (acted.contended || (learned && (requeueAt !== undefined || restarted.length > 0)))
        requeueAt = Date.now();
    }
  } finally {
    // Only whoever wrote the record reports, and after acting, so that Events do not queue ahead of evictions.
    reporter.report(log, hint.ref, subject.config?.uid ?? record?.object.uid, plan.notices);
  }
  const stored = record ? ({ found: "record", record } as const) : subject.stored;
  const after: Detection = { ...detection, stored, record, notices: [], outcome: "unchanged" };
  return { outcome: plan.outcome, notices: plan.notices, restarted, requeueAt, detection: after };
}

async function observeTargets(
  watcher: Watcher,
  detection: Detection,
  slot: VersionedLease,
  reader: TargetReader,
  relist: boolean,
): Promise<Targets | Notice | undefined> {
  if (!needsTargets(detection)) return undefined;
  try {
    return await reader.read(watcher, detection, { relist });
  } catch (error) {
    if (failedWith(error, "forbidden")) return permissionNotice(error);
    // Some changes are known only from the event, which may not come again.
    if (detection.outcome === "changed") await watcher.state.writeRecord(slot, detection.record);
    throw error;
  }
}

/** Whether there was anything to store. Losing the race costs only an early retry, so it is not an error. */
async function remember({ state }: Watcher, slot: VersionedLease, record: ObjectRecord): Promise<boolean> {
  try {
    return (await state.writeRecord(slot, record)) !== slot;
  } catch (error) {
    if (error instanceof Conflict) return true;
    throw error;
  }
}

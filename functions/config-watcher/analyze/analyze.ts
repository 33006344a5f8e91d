import { unmatchedWatchKeys } from "../annotations/globs.ts";
import type { Rules } from "../model.ts";
import { newestOf, type ObjectRecord, stateOf } from "../state/object-record.ts";
import { needsCutoff, withCutoff } from "./change/cutoff.ts";
import type { Detection } from "./change/detect-change.ts";
import { withOldCopy } from "./change/old-copy.ts";
import { timelineOf } from "./change/timeline.ts";
import { isChange } from "./change/versions.ts";
import type { Targets } from "./pods/targets.ts";
import type { Event } from "./report/event.ts";
import { invalidEvent, missingEvent, refusedDeleteEvents } from "./report/object-events.ts";
import { decide } from "./restart/decide.ts";
import { changedSlots, onlyStore, type Plan, planOf } from "./restart/plan.ts";
import { wait } from "./restart/progress.ts";
import { changedShared } from "./restart/shared.ts";
import { NO_SLOTS } from "./restart/slots.ts";

/** Whether `analyze` needs to be shown the Pods. While the object is gone, only `restartOnDelete` does. */
export function needsTargets({ record, config, policy }: Detection): boolean {
  if (!record?.restart || policy.problems.length > 0) return false;
  return (
    record.goneAt === undefined ||
    (!config && newestOf(record).absent === true && policy.restartOnDelete === true)
  );
}

/** Decides what to do about one object. In place of its targets it takes the reason why they could not be read. */
export function analyze(
  detection: Detection,
  targets: Targets | Event | undefined,
  rules: Rules,
  now: number,
): Plan {
  const { record, config, policy } = detection;
  if (!record?.restart) return atRest(detection, record, now);
  const { restart } = record;
  const hold = (blockers: Event[]): Plan =>
    planOf(detection, record, wait({ ...restart, checkOrder: undefined }, "held", blockers), now);
  if (!targets || !needsTargets(detection))
    return hold(record.goneAt === undefined ? invalidEvents(detection) : [missingEvent(config)]);
  if ("reason" in targets) return hold([targets]);

  const cut = needsCutoff(record) ? withOldCopy(withCutoff(record, config, targets), targets.pods) : record;
  if (!targets.complete) return { ...onlyStore(cut, detection.events, stateOf(restart)), requeueAt: now };

  const timeline = timelineOf(cut, policy);
  const progress = decide(detection, { ...cut, restart }, timeline, targets, rules, now);
  // With the object gone, only its deletion has been acted on. Any edit before that waits for it to come back.
  if (config || !progress.ended || !timeline.pending.some(isChange))
    return planOf(detection, cut, progress, now);
  const rest = wait({ ...progress.restart, startedAt: undefined }, "held", [missingEvent(config)]);
  return planOf(detection, cut, { ...rest, steps: progress.steps }, now);
}

function invalidEvents({ policy }: Detection): Event[] {
  return policy.problems.slice(0, 5).map(invalidEvent);
}

/** With nothing pending, each new version of the object gets advice on its annotations. */
function atRest(detection: Detection, record: ObjectRecord | undefined, now: number): Plan {
  const { config, policy, stored, outcome } = detection;
  const isNews = record && !record.goneAt && record.resourceVersion !== stored.record?.resourceVersion;
  const keys = config?.content.hashes.map(([key]) => key);
  const unmatched = keys && unmatchedWatchKeys(keys, policy);
  const advice: Event[] = [
    ...invalidEvents(detection),
    ...(unmatched ? [{ reason: "NoMatchingKeys", message: unmatched } as const] : []),
    ...refusedDeleteEvents(policy),
  ];
  return {
    ...onlyStore(
      record,
      [...detection.events, ...(isNews ? advice : [])],
      outcome === "changed" ? "unchanged" : outcome,
    ),
    slots: changedSlots(detection, NO_SLOTS, now),
    shared: changedShared(detection, [], { isGoing: false }, now),
  };
}

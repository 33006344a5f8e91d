import type { Request } from "../../../platform/controller/controller.ts";
import { SECOND } from "../../../platform/duration.ts";
import type { Policy } from "../../annotations/object.ts";
import type { Config, Pod } from "../../model.ts";
import type { Install } from "../../state/install-record.ts";
import type { Baseline, Change, ObjectRecord, Restart } from "../../state/object-record.ts";
import { holdsFor, predates } from "./cutoff.ts";
import { fingerprintOf } from "./fingerprint.ts";

// A revert spares the Pods that are certain to hold the content that has come back. When in doubt, replace.

/** An `add` event can also mean that a label has brought an old object into a source's view. */
const JUST_CREATED = 5 * SECOND;

/** For content that is recorded for the first time. What a Pod from before that holds is unknown. */
export function firstBaseline(
  config: Config,
  { cause, resourceVersion }: Pick<Request, "resourceVersion"> & { cause: string },
  now: number,
): Baseline {
  const isOriginal =
    cause === "add" && resourceVersion === config.resourceVersion && now - config.createdAt < JUST_CREATED;
  const cutoff = { at: isOriginal ? config.createdAt : now, uids: [] };
  return { digest: fingerprintOf(config.content, {}).digest, cutoff, seenAt: now };
}

/** Undefined unless it describes the recorded content. An earlier release changes the one and not the other. */
export function baselineOf({
  baseline,
  fingerprint,
  lastChange,
  restart,
}: ObjectRecord): Baseline | undefined {
  const isCurrent = baseline?.digest === fingerprint.digest && (lastChange?.at ?? 0) <= baseline.seenAt;
  return isCurrent && !restart ? baseline : undefined;
}

/** What the content was before a first change, and the last time that it is known to have been so. */
export function contentBefore(record: ObjectRecord, { lastSweep }: Install): Baseline | undefined {
  const baseline = baselineOf(record);
  const sweptAt = record.goneAt === undefined ? (lastSweep?.cleanSince ?? 0) : 0;
  return baseline && { ...baseline, seenAt: Math.max(baseline.seenAt, sweptAt) };
}

/** For the content that a restart has just brought to every targeted Pod. */
export function baselineAfter(
  { fingerprint }: ObjectRecord,
  { changes }: Restart,
  hasSkipped: boolean,
  seenAt: number,
): Baseline | undefined {
  const last = changes.at(-1);
  if (!last?.cutoff || last.missingSince !== undefined || last.deleted || last.olderThan !== undefined)
    return undefined;
  // The Pods that a revert has spared hold this content too, and all that were born in between are gone.
  const cutoff = last.spares && !hasSkipped ? last.spares.cutoff : last.cutoff;
  return { digest: fingerprint.digest, cutoff, seenAt };
}

/** Stamps are rounded down, so a container that started at 12:00:00 is only sure to have read before 12:00:01. */
export function isSpared(pod: Pod, { spares }: Change, policy: Policy): boolean {
  if (!spares || !holdsFor(spares.cutoff, policy) || predates(pod, spares.cutoff)) return false;
  // A reload, for whichever object, rereads every file.
  if ((pod.refreshedAt ?? 0) > spares.seenAt) return false;
  return pod.startedAt !== undefined && pod.startedAt + SECOND <= spares.seenAt;
}

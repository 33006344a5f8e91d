import { isKeyWatched, type KeyFilter } from "../../annotations/globs.ts";
import type { Policy } from "../../annotations/object.ts";
import type { Config, Rules } from "../../model.ts";
import type { Install } from "../../state/install-record.ts";
import { amend, type Change, type ObjectRecord, type Restart } from "../../state/object-record.ts";
import type { Event } from "../report/event.ts";
import { addChange, isEdit, keysOf, storable } from "./changes.ts";
import { pastChangeOf } from "./history.ts";
import { contentBefore } from "./revert.ts";

// How what has been seen adds to a record's pending restart, or takes from it.

interface Sighting {
  config: Config;
  policy: Policy;
  install: Install;
  rules: Rules;
  now: number;
}

/** The object is back. Pods that started without it meanwhile are a change of their own. */
export function withoutDeletion(restart: Restart | undefined): Restart | undefined {
  const changes = restart?.changes.filter(({ deleted }) => !deleted) ?? [];
  return restart && changes.length > 0 ? { ...restart, changes } : undefined;
}

/** A change seen while the annotations were invalid may turn out, once they are mended, to be of ignored keys. */
export function dropIgnored(record: ObjectRecord, filter: KeyFilter): ObjectRecord {
  if (!record.restart) return record;
  const changes = record.restart.changes.filter(
    ({ cutoff, asked, keys }) => cutoff ?? asked ?? keys?.some((key) => isKeyWatched(key, filter)) ?? true,
  );
  return { ...record, restart: changes.length > 0 ? { ...record.restart, changes } : undefined };
}

/** Pods that started while an optional object was missing lack its content. */
export function withAppearance(seen: Sighting, record: ObjectRecord, missingSince: number): ObjectRecord {
  if (!seen.policy.restartConsumers && !seen.policy.restartOnDelete && !seen.rules.workloadAnnotations)
    return record;
  return withChange(seen, undefined, record, { id: seen.config.resourceVersion, missingSince });
}

/** `before` is undefined if what the content was is unknown. */
export function withEdit(
  seen: Sighting,
  before: ObjectRecord | undefined,
  record: ObjectRecord,
  { keys, ignored }: Pick<Change, "keys" | "ignored">,
): { record: ObjectRecord; events: Event[]; outcome: "changed" } {
  const { config, now } = seen;
  const pending = pendingIn(record);
  const isRevert = pending?.before?.digest === record.fingerprint.digest && pending.changes.every(isEdit);
  // A revert takes the place of every change that it undoes.
  const change = isRevert
    ? { keys: storable(keysOf([...pending.changes, { id: "", keys }])), spares: pending.before }
    : { keys, ...(ignored?.length && { ignored }) };
  const changed = withChange(seen, before, record, { id: config.resourceVersion, ...change });
  const recreated =
    before !== undefined && before.object.uid !== config.uid && (before.immutable ?? config.immutable);
  return {
    record: {
      ...amend(changed, (restart) => ({ recreated: recreated || restart.recreated })),
      adopted: undefined,
      baseline: undefined,
      lastChange: pastChangeOf(config, keys, now),
    },
    events: recreated ? [immutableEvent()] : [],
    outcome: "changed",
  };
}

export function withChange(
  { install, now }: Pick<Sighting, "install" | "now">,
  before: ObjectRecord | undefined,
  record: ObjectRecord,
  change: Change,
): ObjectRecord {
  const pending = pendingIn(record);
  const restart = {
    ...pending,
    changes: addChange(pending?.changes ?? [], change),
    before: pending ? pending.before : before && contentBefore(before, install),
    halted: undefined,
    wasHalted: pending?.halted ?? pending?.wasHalted,
    reopened: undefined,
    failingSince: undefined,
    gaveUpAt: undefined,
    state: "delayed",
    firstEditAt: pending?.state === "delayed" ? pending.firstEditAt : now,
    lastEditAt: now,
    startedAt: undefined,
    progressAt: now,
    total: 0,
    remaining: 0,
    unavailable: undefined,
    reloaded: undefined,
    jobs: undefined,
    firstCutoff: pending?.firstCutoff ?? pending?.changes[0]?.cutoff,
    workloads: pending?.workloads ?? [],
    blockers: [],
    reported: [],
  };
  return { ...record, restart };
}

/** A recheck that has found nothing is no restart to add to. Its workloads would count as past the gates. */
function pendingIn({ restart }: ObjectRecord): Restart | undefined {
  return restart?.reopened && restart.failingSince === undefined ? undefined : restart;
}

/** A kubelet stops watching an immutable object, and keeps its copy while any Pod on its node uses it. */
export function immutableEvent(): Event {
  const message =
    "An immutable object was recreated, and now has other data. A node keeps the old copy for as long as any of its Pods uses it, so new Pods may get the old content too. Create the new content under a new name, and point the workloads at that.";
  return { reason: "ImmutableRecreated", message };
}

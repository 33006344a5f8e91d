import type { Config } from "../../model.ts";
import type { Change } from "../../state/object-record.ts";

// Changes are kept apart so that a Pod which reads one key is not replaced again when another key changes.

const MAX_CHANGES = 3;
const MAX_KEYS_BYTES = 1024;

/** Too many keys to store count as all keys. */
export function storable(keys: string[] | undefined): string[] | undefined {
  return JSON.stringify(keys ?? []).length <= MAX_KEYS_BYTES ? keys : undefined;
}

export function addChange(pending: Change[], change: Change): Change[] {
  const changes = [...pending.filter((earlier) => !covers(change, earlier)), change];
  const [first, second, ...rest] = changes;
  return first && second && changes.length > MAX_CHANGES ? [mergeChanges(first, second), ...rest] : changes;
}

function covers(later: Change, earlier: Change): boolean {
  if (later.missingSince !== undefined) return false;
  // A request and an edit ask for different things.
  if (earlier.asked || later.asked) return earlier.olderThan !== undefined && later.olderThan !== undefined;
  return later.keys === undefined || (earlier.keys?.every((key) => later.keys?.includes(key)) ?? false);
}

/** One change that makes stale every Pod that either did. */
export function mergeChanges(earlier: Change, later: Change): Change {
  // The cutoff of an object's appearance, or of a request, may be the older of the two, so then it is taken anew.
  const cutoff = (later.missingSince ?? later.olderThan) === undefined ? later.cutoff : undefined;
  const asked = earlier.asked ?? later.asked;
  return { id: later.id, keys: storable(keysOf([earlier, later])), cutoff, ...(asked && { asked }) };
}

/** False if all that happened is that the object appeared, or was deleted. */
export function includesEdit(changes: Change[]): boolean {
  return changes.some(isEdit);
}

export function isEdit({ missingSince, deleted }: Change): boolean {
  return missingSince === undefined && !deleted;
}

/** As if the keys that `ignoreKeys` and `watchKeys` leave out had counted. */
export function withIgnoredKeys(change: Change): Change {
  return change.keys && change.ignored ? { ...change, keys: [...change.keys, ...change.ignored] } : change;
}

/** Undefined for all keys. */
export function keysOf(changes: Change[]): string[] | undefined {
  if (changes.some(({ keys }) => keys === undefined)) return undefined;
  return [...new Set(changes.flatMap(({ keys }) => keys ?? []))].sort();
}

/** While the object is gone, only its deletion can be acted on. Other Pods could not start without it. */
export function changesInForce(changes: Change[], config: Config | undefined): Change[] {
  return config ? changes : changes.filter(({ deleted }) => deleted);
}

import { isRecord } from "../../functions/platform/json.ts";
import type { Metadata } from "../../functions/platform/kubernetes/resources.ts";

/**
 * For each key, the latest that it can have been written, by `managedFields`. An entry has one time for all that its
 * manager owns, so an edit of a label or of another key moves it too. A key that was removed leaves no trace.
 */
export function keyStamps({ managedFields = [], creationTimestamp }: Metadata): Map<string, number> {
  const createdAt = Date.parse(creationTimestamp);
  const stamps = new Map<string, number>();
  // An apply of `stringData` owns that, and leaves the same key of `data` with whoever had it.
  for (const section of ["f:data", "f:binaryData", "f:stringData"]) {
    const earliest = new Map<string, number>();
    for (const { fieldsV1, time } of managedFields) {
      const owned = isRecord(fieldsV1) ? fieldsV1[section] : undefined;
      const fields = isRecord(owned) ? Object.keys(owned) : [];
      // A new value takes the key from every other owner, so a shared one is as old as its oldest owner's entry.
      for (const key of fields.filter((field) => field.startsWith("f:")).map((field) => field.slice(2)))
        earliest.set(key, Math.min(earliest.get(key) ?? Infinity, time ? Date.parse(time) : Infinity));
    }
    // A restored object brings the entries of the one that it was copied from.
    for (const [key, at] of earliest)
      stamps.set(key, Math.max(stamps.get(key) ?? createdAt, at === Infinity ? createdAt : at));
  }
  return stamps;
}

/** The field's value is not in the metadata, but hardly anyone writes `immutable: false`. */
export function seemsImmutable({ managedFields = [] }: Metadata): boolean {
  return managedFields.some(({ fieldsV1 }) => isRecord(fieldsV1) && "f:immutable" in fieldsV1);
}

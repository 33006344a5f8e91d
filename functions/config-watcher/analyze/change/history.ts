import { isRecord } from "../../../platform/json.ts";
import type { Metadata } from "../../../platform/kubernetes/resources.ts";
import { truncate } from "../../../platform/printable.ts";
import type { Config } from "../../model.ts";
import type { ObjectRecord, PastChange } from "../../state/object-record.ts";

const MAX_EARLIER = 9;
const MAX_KEYS = 8;

/** Moves the last change into the history once another has taken its place. */
export function withHistory(
  before: ObjectRecord,
  record: ObjectRecord | undefined,
): ObjectRecord | undefined {
  const last = before.lastChange;
  if (!record || !last || record.lastChange === last) return record;
  const entry = { ...last, keys: last.keys?.slice(0, MAX_KEYS), outcome: last.outcome ?? "Superseded" };
  return { ...record, history: [...(before.history ?? []), entry].slice(-MAX_EARLIER) };
}

/** Who owns each key, by `managedFields`. Nobody owns a key that has been removed. */
export function managersIn({ managedFields = [] }: Metadata): Map<string, string> {
  const byTime = managedFields.toSorted((a, b) => (a.time ?? "").localeCompare(b.time ?? ""));
  return new Map(
    byTime.flatMap(({ manager, fieldsV1 }) => {
      const fields: Record<string, unknown> = isRecord(fieldsV1) ? fieldsV1 : {};
      const keys = ["f:data", "f:binaryData", "f:stringData"].flatMap((name) =>
        Object.keys(fields[name] ?? {}),
      );
      return keys.flatMap((key) =>
        manager && key.startsWith("f:") ? [[key.slice(2), manager] as const] : [],
      );
    }),
  );
}

export function pastChangeOf(
  { resourceVersion, managers }: Config,
  keys: string[] | undefined,
  now: number,
): PastChange {
  const writers = [
    ...new Set((keys ?? [...(managers?.keys() ?? [])]).flatMap((key) => managers?.get(key) ?? [])),
  ];
  return { at: now, keys, resourceVersion, manager: truncate(writers.join(", "), 128) || undefined };
}

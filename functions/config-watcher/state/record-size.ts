import { mergeChanges } from "../analyze/change/changes.ts";
import { amend, type ObjectRecord } from "./object-record.ts";

export const MAX_RECORD_BYTES = 16 * 1024;

/** Each step gives up detail, the least useful first. None makes a stale Pod look fresh, or a workload finished. */
const ECONOMIES: ((record: ObjectRecord) => ObjectRecord)[] = [
  (record) => ({ ...record, history: undefined }),
  (record) => amend(record, ({ blockers }) => ({ blockers: blockers.slice(0, 1) })),
  (record) => ({ ...record, lastChange: record.lastChange && { ...record.lastChange, keys: undefined } }),
  (record) => amend(record, () => ({ pods: undefined, before: undefined })),
  (record) => ({ ...record, baseline: undefined, recheck: undefined }),
  // Before the restart has an id, this list is all that there is of its workloads.
  (record) => amend(record, ({ id, workloads }) => ({ workloads: id ? workloads.slice(0, 3) : workloads })),
  (record) => amend(record, ({ changes }) => ({ changes: [changes.reduce(mergeChanges)] })),
  (record) => ({ ...record, fingerprint: { ...record.fingerprint, keys: undefined } }),
];

export function formatRecord(record: ObjectRecord): string {
  let text = JSON.stringify(record);
  for (const economize of ECONOMIES) {
    if (Buffer.byteLength(text) <= MAX_RECORD_BYTES) break;
    record = economize(record);
    text = JSON.stringify(record);
  }
  return text;
}

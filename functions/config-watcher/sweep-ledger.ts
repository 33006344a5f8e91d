import { DAY } from "../platform/duration.ts";
import type { ObjectRef } from "./model.ts";
import { parseRecord } from "./state/object-record.ts";
import type { StateStore } from "./state/store.ts";
import { parseWave } from "./state/wave-record.ts";

/** As little of a record as a sweep needs, so that ten thousand fit in a few megabytes. */
export interface Entry {
  lease: string;
  leaseVersion: string;
  /** Undefined if the record cannot be read. */
  ref: ObjectRef | undefined;
  resourceVersion: string | undefined;
  keyId: string | undefined;
  owed: boolean;
  gone: boolean;
  /** Its object has been gone or unwatched for a day. */
  dead: boolean;
}

/** By the name of the Lease. */
export async function readLedger(state: StateStore, now: number): Promise<Map<string, Entry>> {
  const ledger = new Map<string, Entry>();
  for await (const { name, text, lease } of state.all("record")) {
    const { found, record } = parseRecord(text);
    // A damaged record names no object. If no object claims it, its age is all there is to go by.
    const goneAt = found === "damaged" ? Date.parse(lease.metadata.creationTimestamp) : record?.goneAt;
    ledger.set(name, {
      lease: name,
      leaseVersion: lease.metadata.resourceVersion,
      ref: record && {
        kind: record.object.kind,
        namespace: record.object.namespace,
        name: record.object.name,
      },
      resourceVersion: record?.resourceVersion,
      keyId: record?.fingerprint.keyId,
      owed: record?.restart !== undefined,
      gone: goneAt !== undefined,
      dead: goneAt !== undefined && now - goneAt > DAY,
    });
  }
  return ledger;
}

/** Returns how many it removed. */
export async function removeDeadWaves(state: StateStore, now: number): Promise<number> {
  let removed = 0;
  for await (const { name, text, lease } of state.all("wave")) {
    const lastUsed = parseWave(text)?.at ?? Date.parse(lease.metadata.creationTimestamp);
    if (now - lastUsed > DAY && (await state.remove(name, lease.metadata.resourceVersion))) removed++;
  }
  return removed;
}

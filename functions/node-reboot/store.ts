import type { Kubernetes } from "../platform/kubernetes/client.ts";
import { LeaseStore } from "../platform/kubernetes/leases.ts";
import { APP } from "./model.ts";
import { parseRecord, type RebootRecord } from "./record.ts";

export interface OpenRecord {
  /** Undefined if it cannot be read. */
  record: RebootRecord | undefined;
  /** Throws `Conflict` unless the Lease is still as it was read. */
  save: (record: RebootRecord) => Promise<unknown>;
}

export async function openRecord(kubernetes: Kubernetes, namespace: string): Promise<OpenRecord> {
  const store = new LeaseStore(kubernetes, namespace, APP);
  const lease = await store.read(APP);
  return {
    record: parseRecord(lease.text),
    save: (record) => store.swap(lease, "reboots", JSON.stringify(record)),
  };
}

export function whyUnreadable(namespace: string): string {
  return `The Lease ${APP} in namespace ${namespace} cannot be read, so no reboot goes on. If a newer release wrote it, go back to that release. Otherwise delete the Lease once no Node is rebooting.`;
}

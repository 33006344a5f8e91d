import { type Install, StateStore } from "../../functions/config-watcher/api.ts";
import type { VersionedLease } from "../../functions/platform/kubernetes/leases.ts";
import { throwawayKey } from "../hidden-install.ts";
import type { Installation } from "../installation.ts";

// A plan for someone who may not read the install's records.

const NO_LEASE: VersionedLease = { name: "", text: undefined, lease: undefined };

/** The store of an install that has recorded nothing. */
class NoRecords extends StateStore {
  override peekRecord: StateStore["peekRecord"] = async () => undefined;
  override readRecord: StateStore["readRecord"] = async () => ({ ...NO_LEASE, stored: { found: "nothing" } });
  override readWorkloadRecord = async (): Promise<VersionedLease> => NO_LEASE;
  override readSlots = async (): Promise<VersionedLease> => NO_LEASE;
  override readShared = async (): Promise<VersionedLease> => NO_LEASE;
  override readInstall = async (): Promise<Install> => ({ version: 1 });
  override async *workloadRecordsOf(): AsyncGenerator<never> {}
}

export function withoutRecords(installation: Installation): Installation {
  const { kubernetes, home, settings, watchesSecrets } = installation;
  return {
    ...installation,
    state: new NoRecords(kubernetes, home),
    settings: { ...settings, fingerprintKey: watchesSecrets ? throwawayKey() : undefined },
  };
}

export function lacksRecords({ state }: Pick<Installation, "state">): boolean {
  return state instanceof NoRecords;
}

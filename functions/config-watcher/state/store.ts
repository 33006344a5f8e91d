import { shortHash } from "../../platform/hash.ts";
import type { Kubernetes } from "../../platform/kubernetes/client.ts";
import {
  Conflict,
  type StoredLease,
  LeaseStore,
  type VersionedLease,
} from "../../platform/kubernetes/leases.ts";
import { keyOf, type ObjectRef, type OwnerRef } from "../model.ts";
import { type Install, parseInstall } from "./install-record.ts";
import { formatRecord, type ObjectRecord } from "./object-record.ts";
import type { Wave } from "./wave-record.ts";

export const CONTROLLER = "config-watcher";
const INSTALL_LEASE = `${CONTROLLER}-install`;

export type LeaseRole = "record" | "wave" | "install";

/** Released records are found by this name, so it can never change. */
export function recordName(ref: ObjectRef): string {
  return `${CONTROLLER}-${ref.kind.toLowerCase()}-${shortHash(keyOf(ref), 20)}`;
}

/** All that config-watcher remembers: a Lease for each object, one for each workload in a restart, and one of its own. */
export class StateStore {
  readonly #leases: LeaseStore;

  constructor(kubernetes: Kubernetes, namespace: string) {
    this.#leases = new LeaseStore(kubernetes, namespace, CONTROLLER);
  }

  readRecord(ref: ObjectRef): Promise<VersionedLease> {
    return this.#leases.read(recordName(ref));
  }

  /** Writes only if that changes something. Throws `Conflict` if someone else has written since `slot` was read. */
  async writeRecord(slot: VersionedLease, record: ObjectRecord | undefined): Promise<VersionedLease> {
    const text = record && formatRecord(record);
    return text === undefined || text === slot.text ? slot : this.#leases.swap(slot, "record", text);
  }

  readWave({ uid }: OwnerRef): Promise<VersionedLease> {
    return this.#leases.read(`${CONTROLLER}-wave-${shortHash(uid, 20)}`);
  }

  writeWave(slot: VersionedLease, wave: Wave): Promise<VersionedLease> {
    return this.#leases.swap(slot, "wave", JSON.stringify(wave));
  }

  async readInstall(): Promise<Install> {
    return parseInstall((await this.#leases.read(INSTALL_LEASE)).text);
  }

  async updateInstall(change: (install: Install) => Install): Promise<Install> {
    for (let attempt = 1; ; attempt++) {
      const slot = await this.#leases.read(INSTALL_LEASE);
      const install = change(parseInstall(slot.text));
      const text = JSON.stringify(install);
      try {
        if (text !== slot.text) await this.#leases.swap(slot, "install", text);
        return install;
      } catch (error) {
        if (!(error instanceof Conflict) || attempt === 8) throw error;
      }
    }
  }

  all(role?: LeaseRole): AsyncGenerator<StoredLease> {
    return this.#leases.all(role);
  }

  /** False if the Lease has changed since that version. */
  remove(name: string, resourceVersion: string): Promise<boolean> {
    return this.#leases.remove(name, resourceVersion);
  }
}

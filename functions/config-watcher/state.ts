import type { Kubernetes } from "../platform/kubernetes.ts";
import { Conflict, type FilledSlot, LeaseStore, type Slot } from "../platform/leases.ts";
import { shortHash } from "../platform/names.ts";
import { type Install, parseInstall } from "./analyze/install.ts";
import { keyOf, type ObjectRef, type OwnerRef } from "./analyze/model.ts";
import { formatRecord, type ObjectRecord } from "./analyze/record.ts";
import type { Wave } from "./analyze/wave-record.ts";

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

  readRecord(ref: ObjectRef): Promise<Slot> {
    return this.#leases.read(recordName(ref));
  }

  /** Writes only if that changes something. Throws `Conflict` if someone else has written since `slot` was read. */
  async writeRecord(slot: Slot, record: ObjectRecord | undefined): Promise<Slot> {
    const text = record && formatRecord(record);
    return text === undefined || text === slot.text ? slot : this.#leases.swap(slot, "record", text);
  }

  readWave({ uid }: OwnerRef): Promise<Slot> {
    return this.#leases.read(`${CONTROLLER}-wave-${shortHash(uid, 20)}`);
  }

  writeWave(slot: Slot, wave: Wave): Promise<Slot> {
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

  all(role?: LeaseRole): AsyncGenerator<FilledSlot> {
    return this.#leases.all(role);
  }

  /** False if the Lease has changed since that version. */
  remove(name: string, resourceVersion: string): Promise<boolean> {
    return this.#leases.remove(name, resourceVersion);
  }
}

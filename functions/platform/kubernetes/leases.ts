import type { V1Lease } from "@kubernetes/client-node";
import type { Kubernetes } from "./client.ts";
import { failedWith } from "./errors.ts";
import { leases, type Stored } from "./resources.ts";
import type { Labels } from "./selector.ts";

const TEXT = "k8spatterns.io/record";
const ROLE = "k8spatterns.io/lease";
const MANAGED_BY = "app.kubernetes.io/managed-by";

/** A named place for one text, as it was when read. */
export interface VersionedLease {
  name: string;
  /** Undefined while there is no Lease. */
  text: string | undefined;
  lease: Stored<V1Lease> | undefined;
}

export interface StoredLease extends VersionedLease {
  text: string;
  lease: Stored<V1Lease>;
}

/** Someone else wrote first. Read again, and decide again. */
export class Conflict extends Error {}

/** Small texts kept in Leases and changed by compare-and-swap. Leases need no CRD and wake no other controller. */
export class LeaseStore {
  readonly #kubernetes: Kubernetes;
  readonly #namespace: string;
  readonly #owner: string;

  constructor(kubernetes: Kubernetes, namespace: string, owner: string) {
    this.#kubernetes = kubernetes;
    this.#namespace = namespace;
    this.#owner = owner;
  }

  async read(name: string): Promise<VersionedLease> {
    const lease = await this.#kubernetes.get(leases(this.#namespace, name));
    return lease ? fill(lease) : { name, text: undefined, lease: undefined };
  }

  /** Throws `Conflict` unless the Lease is still as it was read. A label given as undefined is removed. */
  async swap(
    read: VersionedLease,
    role: string,
    text: string,
    labels: Record<string, string | undefined> = {},
  ): Promise<StoredLease> {
    const before = read.lease?.metadata;
    const lease = {
      apiVersion: "coordination.k8s.io/v1",
      kind: "Lease",
      metadata: {
        ...before,
        name: read.name,
        managedFields: undefined,
        labels: { ...before?.labels, ...(labels as Labels), [MANAGED_BY]: this.#owner, [ROLE]: role },
        annotations: { ...before?.annotations, [TEXT]: text },
      },
    };
    try {
      return fill(
        before
          ? await this.#kubernetes.update(leases(this.#namespace, read.name), lease)
          : await this.#kubernetes.create(leases(this.#namespace), lease),
      );
    } catch (cause) {
      // The writer that we lost to may be our own first attempt, whose answer never came.
      const found = failedWith(cause, "conflict") && cause.repeated ? await this.read(read.name) : undefined;
      if (found?.lease && found.text === text) return fill(found.lease);
      const lost = failedWith(cause, "conflict") || (before !== undefined && failedWith(cause, "notFound"));
      throw lost ? new Conflict(`The Lease ${read.name} has changed.`, { cause }) : cause;
    }
  }

  /** False if the Lease has changed since that version, or is gone. */
  async remove(name: string, resourceVersion: string): Promise<boolean> {
    try {
      return await this.#kubernetes.delete(leases(this.#namespace, name), {
        preconditions: { resourceVersion },
      });
    } catch (error) {
      if (failedWith(error, "conflict")) return false;
      throw error;
    }
  }

  /** Those of one role, or without it all of this owner's. `selector` narrows them further. */
  async *all(role?: string, selector?: string, limit = 500): AsyncGenerator<StoredLease> {
    const labelSelector = [`${MANAGED_BY}=${this.#owner}`, role ? `${ROLE}=${role}` : ROLE, selector ?? []]
      .flat()
      .join();
    for await (const page of this.#kubernetes.pages(leases(this.#namespace), { labelSelector, limit })) {
      yield* page.items.map(fill);
    }
  }
}

function fill(lease: Stored<V1Lease>): StoredLease {
  return { name: lease.metadata.name, text: lease.metadata.annotations?.[TEXT] ?? "", lease };
}

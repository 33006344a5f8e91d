import * as v from "valibot";
import { shortHash } from "../platform/hash.ts";
import { parseJson } from "../platform/json.ts";
import type { Kubernetes } from "../platform/kubernetes/client.ts";
import { Conflict, LeaseStore, type VersionedLease } from "../platform/kubernetes/leases.ts";
import { type Claim, fullName, type Named, OWNER } from "./model.ts";

const ROLE = "host";
/** A Lease has one such label for each Service in it, which is how a Service that is gone finds its claims. */
const CLAIMANT = "claimant.k8spatterns.io/";

const RECORD = v.object({
  version: v.literal(1),
  subject: v.string(),
  claims: v.array(
    v.object({
      namespace: v.string(),
      name: v.string(),
      host: v.optional(v.string()),
      path: v.string(),
      held: v.boolean(),
    }),
  ),
});

/** The claims on one host, or on one path without a host, as they were when read. */
export interface ClaimList {
  subject: string;
  claims: Claim[];
  stored: VersionedLease;
}

/** Keeps each list in a Lease. Of two instances that want a host at once, compare-and-swap lets one win. */
export class ClaimStore {
  readonly #leases: LeaseStore;

  constructor(kubernetes: Kubernetes, namespace: string) {
    this.#leases = new LeaseStore(kubernetes, namespace, OWNER);
  }

  /** A damaged list counts as empty. The routes themselves keep a newcomer out until it has been written again. */
  async read(subject: string): Promise<ClaimList> {
    const stored = await this.#leases.read(`${OWNER}-${shortHash(subject, 32)}`);
    return { subject, claims: parseClaims(stored)?.claims ?? [], stored };
  }

  /** All of the lists, or those that one Service is in. */
  async list(service?: Named): Promise<ClaimList[]> {
    const lists: ClaimList[] = [];
    for await (const stored of this.#leases.all(ROLE, service && labelOf(service)))
      lists.push(...[parseClaims(stored) ?? []].flat());
    return lists;
  }

  /** Throws `Conflict` unless the list is still as it was read. */
  async write({ subject, stored }: ClaimList, claims: Claim[]): Promise<ClaimList> {
    const { name, lease } = stored;
    if (claims.length === 0) {
      if (lease && !(await this.#leases.remove(name, lease.metadata.resourceVersion)))
        throw new Conflict(`The Lease ${name} has changed.`);
      return { subject, claims, stored: { name, text: undefined, lease: undefined } };
    }
    const labels: Record<string, string | undefined> = {};
    for (const key of Object.keys(lease?.metadata.labels ?? {}))
      if (key.startsWith(CLAIMANT)) labels[key] = undefined;
    for (const claim of claims) labels[labelOf(claim)] = "";
    const text = JSON.stringify({ version: 1, subject, claims });
    return { subject, claims, stored: await this.#leases.swap(stored, ROLE, text, labels) };
  }
}

export function parseClaims(stored: VersionedLease): ClaimList | undefined {
  const { success, output } = v.safeParse(RECORD, parseJson(stored.text ?? ""));
  return success ? { subject: output.subject, claims: output.claims, stored } : undefined;
}

function labelOf(service: Named): string {
  return CLAIMANT + shortHash(fullName(service), 20);
}

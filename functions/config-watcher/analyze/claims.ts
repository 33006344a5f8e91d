import { SECOND } from "../../platform/duration.ts";
import { amend, type ObjectRecord, type Restart } from "../state/object-record.ts";

// A claim keeps each restart to one chain of hops. It only saves work: safety rests on the waves' Leases.

const CLAIM_LENGTH = 15 * SECOND;
export const CLAIM_RENEWAL = 5 * SECOND;

export interface Claimant {
  holder: string;
  /** The holder before, who has handed over. */
  takeOver: string | undefined;
}

/** The claim that stands against this hop, if one does. One that reaches too far ahead is from a wrong clock. */
export function foreignClaim(
  record: ObjectRecord | undefined,
  { holder, takeOver }: Claimant,
  now: number,
): Restart["claim"] {
  const claim = record?.restart?.claim;
  if (!claim || claim.holder === holder || claim.holder === takeOver) return undefined;
  return claim.until > now && claim.until - now <= 2 * CLAIM_LENGTH ? claim : undefined;
}

export function withClaim(
  record: ObjectRecord | undefined,
  { holder }: Claimant,
  now: number,
): ObjectRecord | undefined {
  const claim = record?.restart?.claim;
  const isFresh = claim?.holder === holder && claim.until - now > CLAIM_LENGTH - CLAIM_RENEWAL;
  return record && !isFresh
    ? amend(record, () => ({ claim: { holder, until: now + CLAIM_LENGTH } }))
    : record;
}

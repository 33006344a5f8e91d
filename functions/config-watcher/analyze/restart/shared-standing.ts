import type { Rules } from "../../model.ts";
import type { SharedRecord } from "../../state/shared-record.ts";
import { STALL_AFTER } from "../pods/availability.ts";

// What a shared record means for the copies that have not begun.

/** Copies go 1, 2 and 4 at a time. Once those have proved the content, all go, and none writes the record again. */
export const ENOUGH_PROOFS = 7;

/** A copy's own failure is its own restart's business, so that it can try again. */
export function isSharedHalted(
  { failures }: SharedRecord,
  { sharedMaxFailures = 0 }: Rules,
  own?: string,
): boolean {
  return Object.keys(failures).filter((key) => key !== own).length > sharedMaxFailures;
}

/** How many more copies may try the content now. A try that has shown nothing in 10 minutes holds up no other. */
export function roomIn({ trying, proofs }: SharedRecord, now: number): number {
  if (proofs.length >= ENOUGH_PROOFS) return Infinity;
  return proofs.length + 1 - Object.values(trying).filter((since) => now - since < STALL_AFTER).length;
}

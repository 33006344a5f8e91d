import { SECOND } from "../duration.ts";

const NOBODY_THERE = ["ECONNREFUSED", "EHOSTUNREACH", "ENETUNREACH"];
/** A load balancer with no server behind it accepts a connection and then cuts it. So does a passing fault, once. */
const CUT_FOR = 2 * SECOND;
const CUTS = 3;
/** An API server listens before it has read the Roles, and refuses everyone meanwhile. */
const TO_READ_ROLES = 5 * SECOND;

/** Tells an API server that has been away from one that has failed a call. */
export class Reachability {
  /** When it first answered after it was last unreachable. */
  reconnectedAt: number | undefined;
  #isAway = false;
  #cuts: { since: number; count: number } | undefined;
  #failedAt = -Infinity;

  mayBeStarting(now: number): boolean {
    return now - this.#failedAt < TO_READ_ROLES;
  }

  /** With any status. */
  answered(now: number): void {
    if (this.#isAway) this.reconnectedAt = now;
    this.#isAway = false;
    this.#cuts = undefined;
  }

  failed({ code = "" }: NodeJS.ErrnoException, now: number): void {
    // A call that we have given up may only have been slow.
    if (code === "ABORT_ERR") return;
    this.#failedAt = now;
    const { since = now, count = 0 } = this.#cuts ?? {};
    this.#cuts = { since, count: count + 1 };
    this.#isAway ||= NOBODY_THERE.includes(code) || (count + 1 >= CUTS && now - since >= CUT_FOR);
  }
}

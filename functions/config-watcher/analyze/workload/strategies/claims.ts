import { soonestAfter } from "../../../../platform/clock.ts";
import { MINUTE, SECOND } from "../../../../platform/duration.ts";
import { type Pod, shortUid } from "../../../model.ts";
import type { WorkloadRecord } from "../../../state/workload-record.ts";

/** Outlasts any reconcile that could still be acting on the claim. */
export const CLAIM_LAPSE = MINUTE;
/** Whoever made a claim gets this long before others finish the job. */
export const CLAIM_GRACE = 3 * SECOND;
/** Keeps the claims inside 16 KiB. */
const MAX_CLAIMS = 500;

/** The Pods of one workload that some instance is about to write to. */
export interface Claims {
  /** Left to whoever has claimed them. */
  taken: Set<Pod>;
  /** Weighed afresh, since other Pods may have failed after the claim was made. */
  abandoned: Set<Pod>;
  lapsesAt: number;
  /** As many of these as can be claimed, and the claims to store for that. */
  add: (wanted: Pod[]) => { pods: Pod[]; stored: WorkloadRecord["claims"] };
}

interface ClaimsInput {
  pods: Pod[];
  /** Those that are to be written to. */
  stale: Pod[];
  /** Our last writes were refused, so the claims on stale Pods are known to be idle. */
  retrying: boolean;
  now: number;
}

/** `isPending` says whether the write is still to come for a Pod. */
export function readClaims(
  stored: WorkloadRecord["claims"] | undefined,
  { pods, stale, retrying, now }: ClaimsInput,
  isPending: (pod: Pod) => boolean,
): Claims {
  const claimedAt = (pod: Pod): number => stored?.[shortUid(pod)] ?? -Infinity;
  // A claim stays until the list shows the write. Other instances know nothing of what we assume.
  const kept = pods.filter((pod) => (isPending(pod) || pod.assumed) && now - claimedAt(pod) < CLAIM_LAPSE);
  const isStale = (pod: Pod): boolean => stale.includes(pod);
  const claimed = kept.filter(isPending);
  const abandoned = new Set(
    claimed.filter((pod) => isStale(pod) && (retrying || now - claimedAt(pod) >= CLAIM_GRACE)),
  );
  const taken = new Set(claimed.filter((pod) => !abandoned.has(pod)));
  return {
    taken,
    abandoned,
    lapsesAt: soonestAfter(
      now,
      [...taken].map((pod) => claimedAt(pod) + (isStale(pod) ? CLAIM_GRACE : CLAIM_LAPSE)),
    ),
    add(wanted) {
      let places = MAX_CLAIMS - kept.length;
      const chosen = wanted.filter((pod) => abandoned.has(pod) || places-- > 0);
      const times = [
        ...kept.map((pod) => [shortUid(pod), claimedAt(pod)]),
        ...chosen.map((pod) => [shortUid(pod), now]),
      ];
      return { pods: chosen, stored: Object.fromEntries(times) };
    },
  };
}

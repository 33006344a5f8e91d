import { HOUR } from "../../../platform/duration.ts";
import { predates, takeCutoff } from "../change/cutoff.ts";
import { availableIn } from "./capacity.ts";
import { STRATEGIES } from "./strategies/strategies.ts";
import { hasBegun, type WorkloadState } from "./workload-restart.ts";

// A workload that has failed, or whose surge was given up, rests. It tries again when something else that its Pods
// depend on has changed, and hourly. That is how a good change recovers from being blamed for a bad one beside it.

const RETRY_AFTER = HOUR;

/** Undefined unless its newest change has been tried. A release before `tried` noted only the beginning. */
export function triedAt(state: WorkloadState): number | undefined {
  const { status, change } = state;
  if (status?.tried?.change === change) return status.tried.at;
  return hasBegun(state) ? status?.startedAt : undefined;
}

/**
 * A failure stands until a replacement is available, even if the Pods have gone. After a revert there may be nothing
 * left to replace, and then the Pods that it has spared speak for the content.
 */
export function hasFailed(state: WorkloadState, now: number): boolean {
  const { failing, fresh, pods, stale, skips, status, change } = state;
  const witnesses = stale.length + skips.length > 0 ? fresh : pods;
  return (
    state.failure !== undefined ||
    failing.length > 0 ||
    (status?.failedFor === change && availableIn(state, now, witnesses) === 0)
  );
}

/** The restart stalled during its try, and its Pods were put back. */
export function hasGivenUp(state: WorkloadState): boolean {
  const { strategy, restart } = state;
  return (
    STRATEGIES[strategy].detaches === true && (triedAt(state) ?? Infinity) <= (restart.gaveUpAt ?? -Infinity)
  );
}

/** Begins a retry that is due, and ends one that has had its chance. */
export function withRetry(state: WorkloadState, now: number): WorkloadState {
  const { status, change, inputs, pods, failing, restart } = state;
  const at = triedAt(state);
  if (!status || at === undefined || state.failure) return state;
  const last = status.tried?.change === change ? status.tried : { change, at, inputs };
  const [isFailing, isGivenUp] = [hasFailed(state, now), hasGivenUp(state)];
  const restsSince = isGivenUp ? (restart.gaveUpAt ?? at) : at;
  if ((isFailing || isGivenUp) && (last.inputs !== inputs || now - restsSince >= RETRY_AFTER))
    return {
      ...state,
      status: { ...status, tried: { change, at: now, inputs, retry: takeCutoff(pods, now) } },
    };
  const { retry, ...ended } = last;
  const goesOn = retry && isFailing && !isGivenUp && failing.every((pod) => predates(pod, retry));
  return { ...state, status: { ...status, tried: goesOn ? last : ended } };
}

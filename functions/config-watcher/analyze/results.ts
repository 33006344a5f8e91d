import type { VersionedLease } from "../../platform/kubernetes/leases.ts";
import { keyOf } from "../../platform/kubernetes/resources.ts";
import type { Pod } from "../model.ts";
import { type Wave, withStatus } from "../state/wave-record.ts";
import { type ActionError, nextBackoff } from "./backoff.ts";
import type { Step } from "./step.ts";
import type { Action } from "./strategies/strategy.ts";

/** What came of one step. */
export interface StepResult {
  step: Step;
  /** The workload's Lease, if the step has stored it. */
  lease?: VersionedLease | undefined;
  /** What was read is out of date, or the Lease could not be written, so the step must be planned again. */
  retry?: "conflict" | "failure";
  /** Each action that was let through, with the Pods that it reached. */
  taken: Action[];
  error?: ActionError | undefined;
}

/** The Pods that a step has removed or set rolling. */
export function restartedBy({ taken }: StepResult): Pod[] {
  return taken.flatMap(({ verb, pods }) => (verb === "probe" ? [] : pods));
}

/** The wave, with what the step has taught. That is stored with the next write: losing it costs only an early retry. */
export function foldResult(result: StepResult, now: number): Wave | undefined {
  const { step, taken, error } = result;
  const { group, actions } = step;
  const wave = step.wave ?? group.wave;
  const status = wave?.restarts?.[keyOf(group.ref)];
  if (!wave || !status || actions.length === 0) return wave;
  const probed =
    actions[0]?.verb === "probe" && status.backoff ? { ...status.backoff, probed: true } : undefined;
  return withStatus(wave, group.ref, {
    ...status,
    backoff: error ? nextBackoff(error, group, restartedBy(result).length, now) : probed,
    rolledFor: taken.find((action) => action.verb === "rollout")?.change ?? status.rolledFor,
  });
}

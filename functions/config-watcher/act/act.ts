import pLimit from "p-limit";
import { Kubernetes } from "../../platform/kubernetes/client.ts";
import { failedWith } from "../../platform/kubernetes/errors.ts";
import { Conflict, type VersionedLease } from "../../platform/kubernetes/leases.ts";
import { addressOf } from "../../platform/kubernetes/resources.ts";
import { actionErrorOf } from "../analyze/report/refusals.ts";
import type { StepResult } from "../analyze/workload/step-result.ts";
import { ownerOf, type Step } from "../analyze/workload/step.ts";
import type { Action } from "../analyze/workload/strategies/strategy.ts";
import { describeWorkload } from "../analyze/workload/workload-restart.ts";
import type { Context } from "../context.ts";
import { CONTROLLER, type OwnerRef } from "../model.ts";
import { type PodWrites, writePods } from "./write-pods.ts";

const STEPS_AT_ONCE = 24;

/** Takes the steps side by side, so that one stuck workload holds up no other. */
export function act(
  context: Context,
  steps: Step[],
  leaseOf: (workload: OwnerRef) => VersionedLease | undefined,
): Promise<StepResult[]> {
  return pLimit(STEPS_AT_ONCE).map(steps, (step) => take(context, step, leaseOf(ownerOf(step))));
}

async function take(
  { kubernetes, state }: Context,
  step: Step,
  read: VersionedLease | undefined,
): Promise<StepResult> {
  const result: StepResult = { step, taken: [] };
  try {
    if (!read) throw new Error(`The Lease of ${describeWorkload(step.member)} was not read.`);
    if (step.record) result.lease = await state.writeWorkloadRecord(read, step.record);
  } catch (error) {
    if (error instanceof Conflict) return { ...result, retry: "conflict" };
    return { ...result, retry: "failure", error: actionErrorOf(error, describeWorkload(step.member)) };
  }
  for (const action of step.actions) {
    try {
      const { pods, outdated, error } = await perform(kubernetes, step, action);
      result.taken.push({ ...action, pods });
      result.error ??= error && { ...error, verb: action.verb };
      if (outdated.length > 0) result.outdated = true;
    } catch (error) {
      if (failedWith(error, "conflict")) return { ...result, retry: "conflict" };
      result.error ??= { ...actionErrorOf(error, describeWorkload(step.member)), verb: action.verb };
    }
  }
  return result;
}

async function perform(kubernetes: Kubernetes, step: Step, action: Action): Promise<PodWrites> {
  const { namespace } = step.member.ref;
  if (action.verb !== "rollout")
    return writePods(kubernetes, namespace, action.pods, action.verb, ownerOf(step));
  await kubernetes.patch(addressOf(action.type, namespace, action.name), action.patch, CONTROLLER);
  return { pods: action.pods, outdated: [], error: undefined };
}

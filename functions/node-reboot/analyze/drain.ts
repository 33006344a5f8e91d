import type { Event } from "../../platform/controller/controller.ts";
import type { ApiError } from "../../platform/kubernetes/errors.ts";
import { budgetOf, hasMultipleBudgets } from "../../platform/kubernetes/eviction.ts";
import { matches } from "../../platform/kubernetes/selector.ts";
import { listOf } from "../../platform/phrases.ts";
import type { Pod, Rules } from "../model.ts";
import { event } from "./events.ts";

export interface Drain {
  /** Those that must be gone before a reboot. */
  remaining: Pod[];
  evict: Pod[];
  /** Why there is nothing to evict, though some remain. */
  blocker?: Event;
}

export interface FailedEviction {
  pod: Pod;
  error: ApiError;
}

/** Those that hold their Node's reboot back, as `namespace/name`. */
export function blockingAmong(pods: Pod[], { blockingPods }: Rules): string[] {
  const blocking = pods.filter(
    (pod) => !pod.finished && blockingPods.some((each) => matches(each, pod.labels)),
  );
  return [...new Set(blocking.map(fullName))].sort();
}

/** Its controller put it here in spite of the cordon, and would do so after every eviction. kubectl drain leaves it too. */
function hasReturned({ controller, ignoresCordon, createdAt }: Pod, startedAt: number): boolean {
  return controller !== undefined && ignoresCordon && createdAt > startedAt;
}

export function planDrain(pods: Pod[], startedAt = Infinity): Drain {
  // The first two would come straight back, and a finished Pod has nothing to lose.
  const remaining = pods.filter(
    (pod) => pod.controller !== "DaemonSet" && !pod.mirror && !pod.finished && !hasReturned(pod, startedAt),
  );
  const running = remaining.filter(({ terminating }) => !terminating);
  const stop = (blocker: Event): Drain => ({ remaining, evict: [], blocker });

  // As in kubectl drain, nothing is evicted for a drain that cannot finish.
  const bare = running.filter(({ controller, detached }) => !controller && !detached);
  if (bare.length > 0) {
    const message = `Nothing would recreate ${namesOf(bare)}, so no Pod is evicted. Delete each Pod that has no controller, or cancel the reboot.`;
    return stop(event("DrainBlocked", message));
  }

  // Evicting this function interrupts the drain, so that waits until all else has gone.
  const others = remaining.filter(({ own }) => !own);
  const due = (others.length > 0 ? others : remaining).filter(({ terminating }) => !terminating);
  const evict = due.filter(({ detached }) => !detached);
  if (evict.length > 0 || remaining.length === 0) return { remaining, evict };
  const message =
    due.length > 0
      ? `Waiting for config-watcher to finish replacing ${namesOf(due)}. If that lasts, see config-watcher status.`
      : "Waiting for the evicted Pods to end. If that lasts, check their finalizers and grace periods.";
  return stop(event("DrainWaiting", message));
}

/** A used-up budget is how a drain is paced, so any other refusal is told first. */
export function explainFailures(failures: FailedEviction[]): Event | undefined {
  const other = failures.find(({ error }) => !budgetOf(error));
  if (other) {
    const { pod, error } = other;
    const remedy = hasMultipleBudgets(error)
      ? "Change the PodDisruptionBudgets so that only one selects it."
      : "It is tried again. If this lasts, check the admission webhooks, or remove the Pod yourself.";
    return event(
      "DrainBlocked",
      `${namesOf([pod])} could not be evicted. ${remedy} The answer was: ${error.detail}`,
    );
  }
  if (failures.length === 0) return undefined;
  const budgets = new Set(failures.map(({ pod, error }) => `${pod.namespace}/${budgetOf(error)?.name}`));
  return event(
    "DrainWaiting",
    `Waiting for room in the PodDisruptionBudget ${listOf([...budgets].sort())}. If that lasts, add replicas or loosen it.`,
  );
}

export function namesOf(pods: Pod[]): string {
  return listOf(pods.map(fullName));
}

function fullName({ namespace, name }: Pod): string {
  return `${namespace}/${name}`;
}

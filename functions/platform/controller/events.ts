import { formatDuration } from "../duration.ts";
import type { ApiError } from "../kubernetes/errors.ts";
import type { Event } from "./controller.ts";

// What the platform itself has to tell. The reasons are public: rename none.

export function missingPermission(
  controller: string,
  { verb, resource, namespace }: ApiError,
  remedy = "Add that rule to its Role",
): Event {
  const where = namespace ? `in namespace ${namespace}` : "across the cluster";
  const message = `${controller} may not ${verb} ${resource} ${where}. ${remedy}; config-watcher doctor checks them all. The work stays pending until then.`;
  return { type: "Warning", reason: "MissingPermission", message };
}

export function reconcileTimedOut(controller: string, deadline: number): Event {
  const message = `${controller} ran out of time, after ${formatDuration(deadline)} of waiting for the Kubernetes API. Nothing is lost, and it tries again. If this lasts, check the API server's load and its priority and fairness settings.`;
  return { type: "Warning", reason: "ReconcileTimedOut", message };
}

export function selfCallFailed(controller: string, problem: string): Event {
  const message = `${controller} cannot call itself (${problem}), so the work goes on only while this instance lives, and then once every 5 minutes. Check SELF_URL and any NetworkPolicy.`;
  return { type: "Warning", reason: "SelfCallFailed", message };
}

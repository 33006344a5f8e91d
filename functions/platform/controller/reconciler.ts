import { withDeadline } from "../deadline.ts";
import { SECOND } from "../duration.ts";
import { failedWith } from "../kubernetes/errors.ts";
import { Conflict } from "../kubernetes/leases.ts";
import { keyOf } from "../kubernetes/resources.ts";
import type { Context, Controller, Request, Result } from "./controller.ts";
import { missingPermission, reconcileTimedOut } from "./events.ts";
import type { EventRecorder } from "./recorder.ts";

/** The source sends nothing else until it has its answer, and Knative gives a stopping instance 30 s. */
const DEADLINE = 20 * SECOND;
const MAX_CONFLICTS = 5;

/** Runs one reconcile inside its deadline, and records its Events. */
export async function runReconcile(
  controller: Controller,
  recorder: EventRecorder,
  context: Context,
  request: Request,
): Promise<Result> {
  const { ref } = request;
  const log = context.log.child({ object: keyOf(ref) });
  const result = await withDeadline(DEADLINE, undefined, async (signal): Promise<Result> => {
    const kubernetes = context.kubernetes.inFlow(ref.namespace ?? "").until(signal);
    try {
      return await untilUncontended(() => controller.reconcile({ ...context, kubernetes, log }, request));
    } catch (error) {
      if (failedWith(error, "forbidden"))
        return { outcome: "held", events: [missingPermission(controller.name, error)] };
      throw error;
    } finally {
      if (signal.aborted)
        recorder.record(log, ref, request.uid, [reconcileTimedOut(controller.name, DEADLINE)]);
    }
  });
  recorder.record(log, ref, result.uid ?? request.uid, result.events);
  return result;
}

async function untilUncontended(reconcile: () => Promise<Result>): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await reconcile();
    } catch (error) {
      if (!(error instanceof Conflict) || attempt === MAX_CONFLICTS) throw error;
    }
  }
}

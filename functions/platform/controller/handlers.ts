import type { ReceivedEvent } from "../http/cloud-events.ts";
import type { Caller, EventHandler, Outcome } from "../http/event-app.ts";
import { ApiError } from "../kubernetes/errors.ts";
import { Conflict } from "../kubernetes/leases.ts";
import { keyOf } from "../kubernetes/resources.ts";
import type { Log } from "../log.ts";
import { printable } from "../printable.ts";
import type { Controller, Request } from "./controller.ts";
import { routeOf } from "./route.ts";
import type { Runtime, RuntimeParts } from "./runtime.ts";

type Summary = { outcome: string; [detail: string]: unknown };

/** What answers each path: an event goes to the runtime by its route, and its result becomes an outcome. */
export function createHandlers(
  controller: Controller,
  runtime: Runtime,
  { settings, log, metrics }: RuntimeParts,
): Record<string, EventHandler> {
  const count = (outcome: string): void => metrics.record("events", 1, { outcome });

  function done(summary: Summary): Outcome {
    count(summary.outcome);
    return { kind: "done", summary };
  }

  async function reconcile(request: Request, eventLog: Log): Promise<Summary> {
    const { outcome, summary, events } = await runtime.reconcile(request, eventLog);
    const object = keyOf(request.ref);
    eventLog.debug({ object, outcome }, "Handled an event.");
    const own = events.filter(({ regarding, unwritten }) => !regarding && !unwritten);
    return { outcome, object, ...summary, events: own.map(({ reason, message }) => ({ reason, message })) };
  }

  async function handle(event: ReceivedEvent, { socket, wantsSummary }: Caller): Promise<Outcome> {
    const route = routeOf(controller, settings.scope, event);
    if (route.task === "ignore") {
      log.debug({ eventId: event.id }, `Ignored an event: ${route.why}.`);
      return done({ outcome: "unrelated", why: route.why });
    }
    runtime.selfCaller.calledOn(socket);
    if (route.task === "continue") {
      const work = runtime.workers.accept(route.work);
      count(work ? "continued" : "busy");
      return work
        ? { kind: "accepted", work }
        : { kind: "retry", why: "This instance takes no more work. Try again." };
    }

    const eventLog = log.child({ eventId: printable(event.id) });
    try {
      if (route.task === "sweep") return done({ outcome: "swept", ...(await runtime.sweep(eventLog)) });
      return done(await reconcile({ ...route.request, storeOnly: !wantsSummary }, eventLog));
    } catch (error) {
      count("failed");
      if (!(error instanceof ApiError || error instanceof Conflict)) throw error;
      const object = route.task === "reconcile" ? keyOf(route.request.ref) : undefined;
      eventLog.warn({ object }, `The event must be sent again: ${error.message}`);
      return { kind: "retry", why: "A call to the Kubernetes API failed; see the log. Try again." };
    }
  }

  /** Where a Broker puts what it could not deliver. The next sweep finds the change, so a log line is enough. */
  function handleDeadLetter({ id, type, subject = "" }: ReceivedEvent): Outcome {
    const fields = { eventId: printable(id), type: printable(type), subject: printable(subject) };
    log.warn(fields, "The Broker gave up on an event. The next sweep makes up for it.");
    return done({ outcome: "deadLetter" });
  }

  return { "/": handle, "/dead-letter": handleDeadLetter };
}

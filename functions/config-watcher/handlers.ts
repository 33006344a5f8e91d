import type { Socket } from "node:net";
import { withDeadline } from "../platform/deadline.ts";
import { MINUTE, SECOND } from "../platform/duration.ts";
import { messageOf } from "../platform/error-message.ts";
import type { ReceivedEvent } from "../platform/http/cloud-events.ts";
import type { Outcome } from "../platform/http/event-app.ts";
import { ApiError } from "../platform/kubernetes/errors.ts";
import { Conflict } from "../platform/kubernetes/leases.ts";
import { printable } from "../platform/printable.ts";
import { through, type Watcher } from "./context.ts";
import type { Continuation } from "./continuation.ts";
import { type Hint, keyOf } from "./model.ts";
import { errandOf } from "./observe/event.ts";
import { reconcile, type Reconciled } from "./reconcile.ts";
import { sweep, type SweepSummary } from "./sweep.ts";

/** The source sends nothing else until it has its answer. */
const LOOK_DEADLINE = 20 * SECOND;
/** Knative cuts a request at 5 minutes, and the next ping comes then too. */
const SWEEP_LAST_PAGE = 2 * MINUTE;
const SWEEP_DEADLINE = 4 * MINUTE;

/** Turns each kind of event into work. */
export class Handlers {
  readonly #watcher: Watcher;
  readonly #continuation: Continuation;
  #sweeping: Promise<unknown> = Promise.resolve();
  #nextSweep: Promise<SweepSummary> | undefined;
  #draining = false;

  constructor(watcher: Watcher, continuation: Continuation) {
    this.#watcher = watcher;
    this.#continuation = continuation;
  }

  async handle(event: ReceivedEvent, socket: Socket): Promise<Outcome> {
    const { settings, metrics } = this.#watcher;
    const errand = errandOf(event, settings);
    if (errand.task === "ignore") {
      this.#watcher.log.debug({ eventId: event.id }, `Ignored an event: ${errand.why}.`);
      return this.#done({ outcome: "unrelated", why: errand.why });
    }

    this.#continuation.localUrl ??= localUrlOf(socket);
    if (errand.task === "continue") {
      const request = { ref: errand.ref, uid: undefined, takeOver: errand.takeOver };
      const work = this.#continuation.accept(request, printable(event.id));
      metrics.eventHandled(work ? "continued" : "busy");
      return work
        ? { kind: "accepted", work }
        : { kind: "retry", why: "This instance has no room for another restart. Try again." };
    }

    const object = errand.task === "reconcile" ? keyOf(errand.hint.ref) : undefined;
    const watcher = {
      ...this.#watcher,
      log: this.#watcher.log.child({ eventId: printable(event.id), object }),
    };
    try {
      if (errand.task === "sweep")
        return this.#done({ outcome: "swept", ...(await this.#sweepSoon(watcher)) });
      const { outcome, restarted, notices } = await this.#look(watcher, errand.hint);
      watcher.log.debug({ outcome }, "Handled an event.");
      return this.#done({
        outcome,
        object,
        restarted,
        events: notices.map(({ reason, message }) => ({ reason, message })),
      });
    } catch (error) {
      metrics.eventHandled("failed");
      if (!(error instanceof ApiError || error instanceof Conflict)) throw error;
      watcher.log.warn(`The event must be sent again: ${error.message}`);
      return { kind: "retry", why: "A call to the Kubernetes API failed; see the log. Try again." };
    }
  }

  /** Where a Broker puts what it could not deliver. The next sweep finds the change, so a log line is enough. */
  handleDeadLetter({ id, type, subject = "" }: ReceivedEvent): Outcome {
    const fields = { eventId: printable(id), type: printable(type), subject: printable(subject) };
    this.#watcher.log.warn(fields, "The Broker gave up on an event. The next sweep makes up for it.");
    return this.#done({ outcome: "deadLetter" });
  }

  /** Makes a sweep stop after the page that it is on. */
  drain(): void {
    this.#draining = true;
  }

  #done(summary: { outcome: string; [detail: string]: unknown }): Outcome {
    this.#watcher.metrics.eventHandled(summary.outcome);
    return { kind: "done", summary };
  }

  async #look(watcher: Watcher, hint: Hint, parent?: AbortSignal): Promise<Reconciled> {
    const result = await withDeadline(LOOK_DEADLINE, parent, (signal) =>
      reconcile(through(watcher, watcher.kubernetes.until(signal)), hint),
    );
    if (result.requeueAt !== undefined)
      this.#continuation.request(hint.ref, result.detection?.record?.object.uid);
    return result;
  }

  /** One sweep at a time. Pings that come during one share the next, so each is answered by a sweep begun after it. */
  #sweepSoon(watcher: Watcher): Promise<SweepSummary> {
    if (!this.#nextSweep) {
      this.#nextSweep = this.#sweeping.then(() => {
        this.#nextSweep = undefined;
        return withDeadline(SWEEP_DEADLINE, undefined, (signal) => this.#sweep(watcher, signal));
      });
      this.#sweeping = this.#nextSweep.catch(messageOf);
    }
    return this.#nextSweep;
  }

  async #sweep(watcher: Watcher, signal: AbortSignal): Promise<SweepSummary> {
    const { log, reporter, metrics, state } = watcher;
    const stopAt = Date.now() + SWEEP_LAST_PAGE;
    const probe = this.#continuation.probe();
    let stalled = 0;
    const summary = await sweep(watcher, {
      log,
      isOutOfTime: () => this.#draining || Date.now() >= stopAt,
      visit: async (ref, uid) => {
        const { outcome } = await this.#look(
          { ...watcher, log: log.child({ object: keyOf(ref) }) },
          { ref, uid, cause: "sweep" },
          signal,
        );
        if (outcome === "stalled") stalled++;
        // A first sweep adopts faster than Events can be written.
        await reporter.catchUp();
      },
    });
    const selfCall = { at: Date.now(), problem: await probe };
    if (!this.#draining) await state.updateInstall((install) => ({ ...install, selfCall }));
    if (summary.finished) metrics.sweepFinished(Date.now(), stalled);
    log.info(
      summary,
      summary.finished ? "Swept." : "The sweep ran out of time, and the next goes on from there.",
    );
    return summary;
  }
}

function localUrlOf({ localAddress = "127.0.0.1", localPort }: Socket): URL | undefined {
  const url = `http://${localAddress.includes(":") ? `[${localAddress}]` : localAddress}:${localPort}`;
  return URL.canParse(url) ? new URL(url) : undefined;
}

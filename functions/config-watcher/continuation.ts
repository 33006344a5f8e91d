import { setTimeout as sleep } from "node:timers/promises";
import { Background } from "../platform/controller/background.ts";
import { MINUTE, SECOND } from "../platform/duration.ts";
import { messageOf } from "../platform/error-message.ts";
import { sendEvent } from "../platform/http/cloud-events.ts";
import type { Watcher } from "./context.ts";
import { Hop } from "./hop.ts";
import { keyOf, type ObjectRef } from "./model.ts";
import { CONTINUE_TYPE } from "./observe/event.ts";
import { CONTROLLER } from "./state/store.ts";

export const MAX_HOPS = 32;
/** Restarts beyond this wait for a sweep. */
const MAX_QUEUED = 10_000;
const WHILE_BUSY = 100;
/** After a failed call, hops run in this process for so long before the next is tried. */
const WHILE_UNREACHABLE = 30 * SECOND;

interface Request {
  ref: ObjectRef;
  uid: string | undefined;
  takeOver: string | undefined;
}

/**
 * Keeps restarts going after the source has had its answer. Each hop runs inside a call that the
 * function makes to itself, because Knative stops an instance that has no request in flight.
 */
export class Continuation {
  /** Where this instance was last called. It stands in for `SELF_URL` away from Knative. */
  localUrl: URL | undefined;
  readonly #watcher: Watcher;
  readonly #background: Background;
  readonly #hops = new Map<string, Hop>();
  /** First come, first served, so that restarts which are blocked take turns with the rest. */
  readonly #queue = new Map<string, Request>();
  #sending: Promise<void> | undefined;
  #unreachable = { until: 0, problem: "" };
  #draining = false;

  constructor(watcher: Watcher) {
    this.#watcher = watcher;
    this.#background = new Background(watcher.log);
  }

  /** Sees to it that some hop looks at the object soon. */
  request(ref: ObjectRef, uid: string | undefined, takeOver?: string): void {
    const key = keyOf(ref);
    const running = this.#hops.get(key);
    if (running && !this.#draining) return running.poke();
    if (this.#queue.size < MAX_QUEUED)
      this.#queue.set(key, { ref, uid, takeOver: takeOver ?? this.#queue.get(key)?.takeOver });
    this.#sending ??= this.#sendAll();
  }

  /** Runs a hop here, and resolves when the next has been called. Undefined if there is no room. */
  accept({ ref, uid, takeOver }: Request, eventId?: string): Promise<void> | undefined {
    const key = keyOf(ref);
    if (this.#draining) return undefined;
    if (this.#hops.has(key)) return Promise.resolve(this.#hops.get(key)?.poke(takeOver));
    if (this.#hops.size >= MAX_HOPS) return undefined;

    const hop = new Hop(
      { ...this.#watcher, log: this.#watcher.log.child({ eventId, object: key }) },
      ref,
      takeOver,
    );
    this.#hops.set(key, hop);
    const work = (async () => {
      const goesOn = await hop.run().finally(() => this.#hops.delete(key));
      if (!goesOn) return;
      this.request(ref, hop.uid ?? uid, hop.holder);
      // Overlap the two calls, so that there is no moment with none in flight.
      await Promise.race([this.#sending, sleep(4 * SECOND, undefined, { ref: false })]);
    })();
    this.#background.run(`follow the restart of ${key}`, () => work);
    return work;
  }

  /** What is wrong with calling ourselves, if anything is. */
  async probe(): Promise<string | undefined> {
    const answer = await this.#call({});
    return typeof answer === "string" ? answer : answer < 300 ? undefined : `it answered ${answer}`;
  }

  /** Ends the hops, and hands each to another instance if one can be reached. */
  async drain(): Promise<void> {
    this.#draining = true;
    for (const hop of this.#hops.values()) hop.cutShort();
    await this.#background.idle();
    await this.#sending;
  }

  async #sendAll(): Promise<void> {
    // Lets the answer to the source go out first, and `#sending` be set before it is cleared.
    await sleep(0);
    for (const [key, request] of this.#queue) {
      this.#queue.delete(key);
      await this.#send(request);
    }
    this.#sending = undefined;
  }

  async #send(request: Request): Promise<void> {
    const { ref, uid, takeOver } = request;
    const { reporter, log } = this.#watcher;
    for (let attempt = 1; Date.now() >= this.#unreachable.until; attempt++) {
      const answer = await this.#call({ ...ref, takeOver });
      if (typeof answer === "number" && answer < 300) return;
      if (answer !== 503 && answer !== 429) {
        const problem = typeof answer === "string" ? answer : `it answered ${answer}`;
        this.#unreachable = { until: Date.now() + WHILE_UNREACHABLE, problem };
      } else if (attempt >= 3 && (this.#draining || this.accept(request))) return;
      else await sleep(WHILE_BUSY);
    }
    if (this.#draining) return;
    const message = `config-watcher cannot call itself (${this.#unreachable.problem}), so the restart runs only while this instance lives, and then from each sweep. Check SELF_URL and any NetworkPolicy.`;
    reporter.report(log.child({ object: keyOf(ref) }), ref, uid, [{ reason: "SelfCallFailed", message }]);
    while (!this.#draining && !this.accept(request)) await sleep(WHILE_BUSY);
  }

  /** The status, or what kept one from coming. */
  async #call(data: object): Promise<number | string> {
    const url = this.#watcher.settings.selfUrl ?? this.localUrl;
    if (!url) return "its address is unknown";
    const event = { type: CONTINUE_TYPE, source: CONTROLLER, data };
    return sendEvent(url, event, { timeout: 10 * SECOND, hold: MINUTE }).catch(messageOf);
  }
}

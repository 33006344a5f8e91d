import { Session } from "../../platform/controller/session.ts";
import { SECOND } from "../../platform/duration.ts";
import { LONGEST_BACKOFF } from "../analyze/workload/backoff.ts";
import type { Context } from "../context.ts";
import { TargetReader } from "./targets.ts";

/** Pods of one wave turn Ready moments apart. Waiting this long lets one reconcile take the whole next wave. */
export const LULL = 25;
/** Pods have come or gone, though that leads to nothing yet. Their workload may have been edited. */
const AFTER_CHURN = 5 * SECOND;

/** Follows the Pods between reconciles, and asks for the next as soon as what is already known would lead to something. */
export class PodTrigger {
  /** Why the last watch failed, until a reconcile has told that. */
  error: unknown;
  readonly #reader: TargetReader;
  readonly #session: Session;
  #nextAt: (() => number | undefined) | undefined;
  #cancel: (() => void) | undefined;
  #failures = 0;

  constructor(reader: TargetReader, session: Session) {
    this.#reader = reader;
    this.#session = session;
    session.signal.addEventListener("abort", () => {
      this.disarm();
      reader.pods.stop();
    });
  }

  /** `nextAt` says when to reconcile, going by what the reader holds. It makes no call. */
  arm({ kubernetes, clock }: Context, nextAt: () => number | undefined): void {
    if (this.#session.signal.aborted) return;
    this.#nextAt = nextAt;
    const check = (): void => {
      this.#cancel = undefined;
      const churnAt = this.#reader.changed.length > 0 ? clock.now() + AFTER_CHURN : Infinity;
      this.#session.wakeAt(Math.min(this.#nextAt?.() ?? Infinity, churnAt));
    };
    const onChange = (): void => {
      this.#failures = 0;
      if (this.#nextAt) this.#cancel ??= clock.after(LULL, check);
    };
    this.#reader.pods.follow(kubernetes, onChange, (error) => {
      this.error = error;
      this.#session.wakeAt(clock.now() + Math.min(SECOND * 2 ** this.#failures++, LONGEST_BACKOFF));
    });
  }

  /** For the length of a reconcile, which ends by weighing all that has happened during it. */
  disarm(): void {
    this.#cancel?.();
    this.#cancel = this.#nextAt = undefined;
  }
}

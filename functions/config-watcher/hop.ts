import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Bell } from "../platform/bell.ts";
import { withDeadline } from "../platform/deadline.ts";
import { SECOND } from "../platform/duration.ts";
import { messageOf } from "../platform/error-message.ts";
import { failedWith } from "../platform/kubernetes/errors.ts";
import { permissionNotice } from "./act/action-errors.ts";
import { CLAIM_RENEWAL, type Claimant } from "./analyze/claims.ts";
import { analyze } from "./analyze/plan.ts";
import { through, type Watcher } from "./context.ts";
import type { ObjectRef } from "./model.ts";
import type { PodView } from "./observe/pod-view.ts";
import { TargetReader } from "./observe/targets.ts";
import { reconcile, type Reconciled } from "./reconcile.ts";

/** Knative gives a draining instance 30 s. No look begins after 20, and none outlives 25. */
const LAST_LOOK = 20 * SECOND;
const DEADLINE = 25 * SECOND;
const AFTER_FAILURE = SECOND;
/** Pods of one wave turn Ready moments apart. Waiting for a lull lets one look take the whole next wave. */
const LULL = 25;
const LONGEST_LULL_WAIT = 200;

/** Follows one restart for a short while. */
export class Hop {
  /** The object's, once it has been read. */
  uid: string | undefined;
  readonly #watcher: Watcher;
  readonly #ref: ObjectRef;
  readonly #claimant: Claimant;
  readonly #bell = new Bell();
  readonly #reader = new TargetReader((view) => this.#follow(view));
  #endsAt = Date.now() + LAST_LOOK;
  #poked = false;

  constructor(watcher: Watcher, ref: ObjectRef, takeOver: string | undefined) {
    this.#watcher = watcher;
    this.#ref = ref;
    this.#claimant = { holder: randomUUID(), takeOver };
  }

  get holder(): string {
    return this.#claimant.holder;
  }

  /** Makes it look again at once. A hop that was waiting out a claim may be the one that the claim is handed to. */
  poke(takeOver?: string): void {
    this.#claimant.takeOver = takeOver ?? this.#claimant.takeOver;
    this.#poked = true;
    this.#bell.ring();
  }

  /** Makes it end after the look that it is taking. */
  cutShort(): void {
    this.#endsAt = 0;
    this.#bell.ring();
  }

  /** Resolves to whether another hop must follow. If every look failed none does, and the next sweep takes over. */
  run(): Promise<boolean> {
    return withDeadline(DEADLINE, undefined, async (signal) => {
      try {
        return await this.#loop(through(this.#watcher, this.#watcher.kubernetes.until(signal)));
      } finally {
        this.#reader.stop();
      }
    });
  }

  async #loop(watcher: Watcher): Promise<boolean> {
    const following = { reader: this.#reader, claimant: this.#claimant };
    let last: Reconciled | undefined;
    while (Date.now() < this.#endsAt) {
      this.#poked = false;
      try {
        const rival = last?.foreignClaim;
        last = await reconcile(watcher, { ref: this.#ref, cause: "continue" }, following);
        this.uid = last.detection?.record?.object.uid;
        // A claim that has been renewed has a live holder. One that has not is waited out.
        const isRenewed = rival && last.foreignClaim && last.foreignClaim.until !== rival.until;
        if (isRenewed && !this.#poked) return false;
      } catch (error) {
        watcher.log.warn(`A look at the restart failed, and is tried again: ${messageOf(error)}`);
        await sleep(AFTER_FAILURE);
        continue;
      }
      if (last.requeueAt !== undefined) await this.#waitForNews(last, last.requeueAt);
      else if (!this.#poked) return false;
    }
    return last !== undefined || this.#poked || this.#endsAt === 0;
  }

  /** Changes to Pods are tried on what is already known, at no cost in calls, until one would lead to something. */
  async #waitForNews({ detection, outcome }: Reconciled, requeueAt: number): Promise<void> {
    const latest = Date.now() + CLAIM_RENEWAL;
    // The floor keeps a run of lost races from spinning.
    let wakeAt = Math.max(requeueAt, Date.now() + LULL);
    while (await this.#bell.wait(Math.min(wakeAt, latest, this.#endsAt) - Date.now())) {
      const lullBy = Date.now() + LONGEST_LULL_WAIT;
      while (Date.now() < lullBy && (await this.#bell.wait(LULL)));
      if (this.#poked || !detection || Date.now() >= Math.min(wakeAt, latest, this.#endsAt)) return;
      const plan = analyze(detection, this.#reader.targets, this.#watcher.settings, Date.now());
      if (plan.steps.length > 0 || plan.notices.length > 0 || plan.outcome !== outcome) return;
      wakeAt = Math.min(wakeAt, plan.requeueAt ?? Infinity);
    }
  }

  #follow(view: PodView): void {
    view
      .follow(this.#watcher.kubernetes, () => this.#bell.ring())
      .catch((error: unknown) => {
        const { reporter, log } = this.#watcher;
        if (failedWith(error, "forbidden"))
          reporter.report(log, this.#ref, this.uid, [permissionNotice(error)]);
        else log.warn(`The watch on Pods broke, so they are listed again: ${messageOf(error)}`);
        setTimeout(() => this.poke(), AFTER_FAILURE).unref();
      });
  }
}

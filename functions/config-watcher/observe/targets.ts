import { isOlderVersion } from "../../platform/kubernetes/resource-version.ts";
import { MINUTE } from "../../platform/duration.ts";
import { formatSelector, parseSelector } from "../../platform/kubernetes/selector.ts";
import { needsCutoff, withCutoff } from "../analyze/change/cutoff.ts";
import type { Detection } from "../analyze/change/detect-change.ts";
import { timelineOf } from "../analyze/change/timeline.ts";
import { isChange } from "../analyze/change/versions.ts";
import { coversWorkloads, selectorOver } from "../analyze/pods/pod-selector.ts";
import { concerningVersion, isStale, reachOf } from "../analyze/pods/staleness.ts";
import { NO_WORKLOAD, type Targets } from "../analyze/pods/targets.ts";
import type { Step } from "../analyze/workload/step.ts";
import { reachesBarePods } from "../analyze/workload/strategies/choice.ts";
import { CLAIM_LAPSE } from "../analyze/workload/strategies/claims.ts";
import type { Action } from "../analyze/workload/strategies/strategy.ts";
import type { Context } from "../context.ts";
import type { ObjectRef, OwnerRef, Pod, Rules } from "../model.ts";
import { newestOf, pendingIn, type Version } from "../state/object-record.ts";
import { findOptedIn, type OptedIn } from "./opted-in.ts";
import { readPodsAsOf } from "./past.ts";
import { PodSource } from "./pod-source.ts";
import { type Reached, type TakenStep, WorkloadCache } from "./workload-cache.ts";

export interface ReadOptions {
  /** Reads no more than a cutoff needs. */
  storeOnly?: boolean | undefined;
  /** After this long it begins no further call for a workload, and the targets may be incomplete. */
  budget?: number;
}

/** At 3 calls each, so many workloads leave half of the source's 12 calls in flight free. */
const READ_AHEAD = 2;

/** A workload that is created in mid-restart can fail on the content too, and only a wide list finds its Pods. */
const NARROW_FOR = 4 * MINUTE;

const EFFECTS: Partial<Record<Action["verb"], Partial<Pod>>> = {
  evict: { terminating: true },
  delete: { terminating: true },
  detach: { detached: true },
  reattach: { detached: false },
};

/** Reads one object's targets. One that is kept between reconciles reads again only what may have changed. */
export class TargetReader {
  readonly pods = new PodSource();
  readonly workloads: WorkloadCache;
  #detection: Detection | undefined;
  /** The version of the object that the Pods were chosen for. */
  #version: string | undefined;
  #firstOptedIn: OptedIn | undefined;
  #knowsOptedIn = false;
  #knowsBegun = false;
  #isNarrowed = false;
  #listedWidelyAt = Infinity;
  #ahead: Promise<void> | undefined;
  #existed: Targets["existed"];

  readonly #isForecast: boolean;

  /** A forecast stores no cutoff, so it needs to see only the Pods that its own plan concerns. */
  constructor(ref: ObjectRef, { isForecast = false } = {}) {
    this.#isForecast = isForecast;
    this.workloads = new WorkloadCache(ref);
  }

  /** What has been read, with the Pods as the watch has them now. */
  get targets(): Targets {
    const { pods, resourceVersion, selector } = this.pods;
    const { workloads, records, others } = this.workloads;
    return {
      pods,
      resourceVersion,
      existed: this.#existed,
      complete: this.#isNarrowed && this.#knowsWorkloads(pods),
      narrowed:
        selector.length > 0 ? { selector: formatSelector(selector), at: this.#listedWidelyAt } : undefined,
      workloads,
      records,
      others: others.all,
    };
  }

  /** Undefined unless they are being followed. */
  get listedPods(): Pod[] | undefined {
    return this.pods.isListed ? this.pods.pods : undefined;
  }

  /** Whether a change to this Pod could change the plan. */
  concerns(pod: Pod): boolean {
    return pod.selected || pod.reads !== undefined || this.workloads.isKnown(pod);
  }

  async read(
    context: Context,
    detection: Detection,
    { storeOnly, budget = Infinity }: ReadOptions = {},
  ): Promise<Targets> {
    const { policy, config, record } = detection;
    await this.#ahead;
    this.#detection = detection;
    // A cutoff must come from a list that was begun after the object was read.
    const forCutoff = needsCutoff(record);
    const isOld = context.clock.now() - this.#listedWidelyAt > NARROW_FOR;
    if (forCutoff || isOld || this.#version !== config?.resourceVersion) this.#reset(context.settings);
    if (storeOnly && !forCutoff) return this.targets;

    if (!this.#knowsOptedIn && !(storeOnly && policy.annotated)) {
      const optedIn = await findOptedIn(context, detection.request.ref, config?.annotations ?? {}, {
        onePage: storeOnly,
      });
      this.workloads.setOptedIn(optedIn ?? []);
      this.#firstOptedIn = optedIn?.[0];
      this.#knowsOptedIn = optedIn !== undefined;
      if (optedIn?.length === 0 && !policy.annotated && !this.#mayHaveBegun)
        return { ...this.targets, complete: true };
    }
    if (!this.pods.isListed) await this.#listPods(context, detection, forCutoff);
    // An object's appearance concerns only optional references, whoever has opted in.
    this.#knowsOptedIn ||=
      !this.#pending.some(isChange) && !this.pods.pods.some(({ reads }) => reads?.optional);
    await this.#readWorkloads(context, detection, storeOnly ? 0 : context.clock.now() + budget);
    if (storeOnly) return this.targets;
    // Another instance may have begun a workload whose Pods have changed. Unknown to us, it would count as no canary.
    const { pods } = this.pods;
    const changed = this.workloads.changed(pods, this.#reached(pods), this.#pending);
    const notBegun = changed.filter((owner) => !this.workloads.isBegun(owner, this.#pending));
    await Promise.all([
      this.#reread(context, notBegun),
      this.workloads.others.readRestarting(context, record?.restart?.holds === "failed"),
    ]);
    return this.targets;
  }

  /** Begins on a new restart's few workloads while its change is stored. Nobody waits, and `read` repeats what fails. */
  readAhead(context: Context, { policy }: Detection): void {
    // After a delay they would have to be read again.
    if ((policy.restartDelay ?? context.settings.restartDelay) > 0) return;
    const { pods } = this.pods;
    const reached = this.#reached(pods);
    const controllers = new Set(reached.all.map(({ controller }) => controller?.uid));
    if (this.#mayHaveBegun || controllers.size > READ_AHEAD) return;
    this.#ahead = this.workloads.read(context, pods, reached, this.#pending, Infinity).catch(() => {});
  }

  /** Reads again whatever these steps rest on that was read before `since`. Resolves to the steps for which that has changed. */
  async confirm(context: Context, steps: Step[], since: number): Promise<Step[]> {
    const { workloads, pods } = this;
    const signatureOf = ({ workload, actions }: Step): string =>
      workloads.signatureOf(
        workload,
        actions.some(({ verb }) => verb === "rollout"),
      ) + workloads.others.signature;
    const podsNow = (): string =>
      pods.pods
        .map((pod) => (this.concerns(pod) ? pod.resourceVersion : ""))
        .sort()
        .join("");
    const before = steps.map(signatureOf);
    const old = steps.flatMap(({ workload }) => (workloads.isReadSince(workload, since) ? [] : workload));
    const podsBefore = pods.isSilent(since) ? podsNow() : undefined;
    await Promise.all([this.#reread(context, old), podsBefore !== undefined && pods.relist(context)]);

    const trails = steps.some(({ workload }) => this.#trails(workload, context.clock.now()));
    if (trails && podsBefore === undefined) await pods.relist(context);
    if (podsBefore === undefined ? trails : podsBefore !== podsNow()) return steps;
    return steps.filter((step, index) => signatureOf(step) !== before[index]);
  }

  learn(results: TakenStep[], now: number): void {
    for (const result of results) {
      this.workloads.learn(result, now);
      for (const action of result.taken) {
        const effect = action.verb === "note" ? { note: action.note } : EFFECTS[action.verb];
        if (effect) this.pods.assume(action.pods, effect);
      }
    }
  }

  get #pending(): Version[] {
    return pendingIn(this.#detection?.record);
  }

  /** No workload has a status for a restart's first version until the record has left the state `delayed`. */
  get #mayHaveBegun(): boolean {
    return this.#detection?.record?.restart?.state !== "delayed" || this.#pending.length > 1;
  }

  #reread(context: Context, owners: OwnerRef[]): Promise<void> {
    return this.workloads.reread(context, owners, this.pods.pods, this.#pending);
  }

  #reset({ workloadAnnotations, runJobs }: Rules): void {
    this.#version = this.#detection?.config?.resourceVersion;
    this.#knowsOptedIn = !workloadAnnotations && !runJobs;
    this.#isNarrowed = false;
    this.#listedWidelyAt = Infinity;
    this.#existed = undefined;
    this.pods.forget();
  }

  async #listPods(
    context: Context,
    { request, policy, config, record }: Detection,
    forCutoff: boolean,
  ): Promise<void> {
    if (this.#isNarrowed) return this.pods.relist(context);
    const criteria = { ref: request.ref, selector: policy.podDeleteSelector, self: context.settings };
    const now = context.clock.now();
    const { selector: kept = "", of, at = 0 } = record?.restart?.pods ?? {};
    const narrowed =
      !forCutoff && of && of === this.#version && now - at <= NARROW_FOR ? parseSelector(kept) : undefined;
    this.#listedWidelyAt = narrowed ? at : now;
    const writtenAt = record && newestOf(record).writtenAt;
    // A cutoff that goes by the Pods alone has to see them all, or it would not hold for another selector.
    const isByPods = forCutoff && writtenAt === undefined;
    const mayWidenLater = this.#isForecast && !policy.restartOnDelete && (isByPods || !forCutoff);
    const isWide =
      policy.restartConsumers === true ||
      (!mayWidenLater && (context.settings.workloadAnnotations || isByPods));
    const named =
      policy.podDeleteSelector ?? (mayWidenLater ? selectorOver([{ spec: this.#firstOptedIn }]) : []);
    const selector = narrowed?.ok ? narrowed.value : isWide ? [] : named;
    await this.pods.start(context, criteria, selector);
    const { pods } = this.pods;
    const isInDoubt =
      pods.some((pod) => pod.createdAt === writtenAt && this.concerns(pod)) ||
      (selector.length > 0 && pods.length === 0);
    if (forCutoff && !isByPods && config && isInDoubt)
      this.#existed = await readPodsAsOf(context, request.ref, config);
  }

  async #readWorkloads(context: Context, { policy }: Detection, stopAt: number): Promise<void> {
    // After the Pods: a workload's status is stored before its Pods go, so one of the two shows it.
    if (!this.#knowsBegun && this.#mayHaveBegun && stopAt > 0)
      await this.workloads.listBegun(context, this.#pending);
    this.#knowsBegun ||= !this.#mayHaveBegun || stopAt > 0;
    const takesBarePods = reachesBarePods(policy, context.settings);
    const read = (): Promise<void> => {
      const { pods } = this.pods;
      const reached = this.#reached(pods);
      if (takesBarePods && reached.stale.length > 0) this.workloads.add(NO_WORKLOAD);
      return this.workloads.read(context, pods, reached, this.#pending, stopAt);
    };
    await read();
    if (this.#isNarrowed || !this.#knowsWorkloads(this.pods.pods)) return;
    const isTooNarrow = this.#narrow(takesBarePods);
    this.#isNarrowed = true;
    if (isTooNarrow) await this.pods.relist(context).then(read);
  }

  /** Chooses the selector for the rest of the restart. True if the last list lacked some of what it takes in. */
  #narrow(takesBarePods: boolean): boolean {
    const { workloads } = this.workloads;
    const all = [...new Set(workloads.values())];
    const isCovered = coversWorkloads(this.pods.selector, all);
    // A finished workload is not read again, so its labels may be unknown. Its Pods still have to be followed.
    const { hasUnread } = this.workloads;
    if (isCovered && (this.pods.selector.length > 0 || hasUnread)) return false;
    const outside = this.#reached(this.pods.pods).stale.filter(
      ({ controller }) => !controller || !workloads.has(controller.uid),
    );
    const hasNoWorkload = takesBarePods && outside.length > 0;
    const selector = hasNoWorkload || hasUnread ? [] : selectorOver(all);
    this.pods.select(selector, selector.length > 0 ? outside : []);
    return !isCovered;
  }

  #knowsWorkloads(pods: Pod[]): boolean {
    const isComplete = this.workloads.isComplete(pods, this.#reached(pods), this.#pending);
    return isComplete && this.#knowsOptedIn && this.#knowsBegun;
  }

  /** It leaves no key out, so that the workloads of Pods which read only ignored keys are known too. */
  #reached(pods: Pod[]): Reached {
    const { policy, config, record } = this.#detection ?? {};
    if (!policy || !record?.restart) return { all: [], stale: [] };
    const timeline = timelineOf(withCutoff(record, config, { pods, existed: this.#existed }), {});
    const staleness = { timeline, writes: config?.writes ?? new Map(), followsFiles: true };
    const all = pods.filter(
      (pod) =>
        concerningVersion(reachOf(pod, policy, undefined), timeline) ??
        (timeline.isRecheck && pod.note?.state === "reloaded"),
    );
    return {
      all,
      stale: all.filter(
        (pod) => !pod.terminating && isStale(pod, reachOf(pod, policy, undefined), staleness),
      ),
    };
  }

  /** Claims are dropped once their Pods are seen to be gone, so an older list could count those Pods as available. */
  #trails({ uid, listVersion }: Step["workload"], now: number): boolean {
    const record = this.workloads.recordOf(uid);
    // After etcd is restored from a backup, versions start again lower.
    return (
      record !== undefined &&
      now - record.at < CLAIM_LAPSE &&
      isOlderVersion(listVersion, record.resourceVersion)
    );
  }
}

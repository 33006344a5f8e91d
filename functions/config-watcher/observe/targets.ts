import { isOlderVersion } from "../../platform/kubernetes/resource-version.ts";
import { formatSelector, parseSelector } from "../../platform/kubernetes/selector.ts";
import { changesInForce, includesEdit, withIgnoredKeys } from "../analyze/change/changes.ts";
import { needsCutoff, withCutoffs } from "../analyze/change/cutoff.ts";
import type { Detection } from "../analyze/change/detect-change.ts";
import { coversWorkloads, selectorOver } from "../analyze/pods/pod-selector.ts";
import { missedChange, reachOf } from "../analyze/pods/staleness.ts";
import { NO_WORKLOAD, type OtherRestart, restartKey, type Targets } from "../analyze/pods/targets.ts";
import type { StepResult } from "../analyze/workload/step-result.ts";
import { reachesBarePods } from "../analyze/workload/strategies/choice.ts";
import { CLAIM_LAPSE } from "../analyze/workload/strategies/claims.ts";
import type { Action } from "../analyze/workload/strategies/strategy.ts";
import type { Context } from "../context.ts";
import type { ObjectRef, OwnerRef, Pod, Rules } from "../model.ts";
import type { Restart } from "../state/object-record.ts";
import { othersIn, statusIn } from "../state/workload-record.ts";
import { ObjectCache } from "./object-cache.ts";
import { findOptedIn } from "./opted-in.ts";
import { PodSource } from "./pod-source.ts";
import { WorkloadCache } from "./workload-cache.ts";

export interface ReadOptions {
  /** Reads no more than a cutoff needs. */
  storeOnly?: boolean | undefined;
  /** After this long it begins no further call for a workload, and the targets may be incomplete. */
  budget?: number;
}

/** At 3 calls each, so many workloads leave half of the source's 12 calls in flight free. */
const READ_AHEAD = 2;

const EFFECTS: Partial<Record<Action["verb"], Partial<Pod>>> = {
  evict: { terminating: true },
  delete: { terminating: true },
  detach: { detached: true },
  reattach: { detached: false },
};

/** Reads one object's targets. One that is kept between reconciles reads again only what may have changed. */
export class TargetReader {
  readonly pods = new PodSource();
  readonly object = new ObjectCache();
  readonly workloads: WorkloadCache;
  #detection: Detection | undefined;
  /** The version of the object that the Pods were chosen for. */
  #version: string | undefined;
  #knowsOptedIn = false;
  #knowsBegun = false;
  #isNarrowed = false;
  #readAt = 0;
  #ahead: Promise<void> | undefined;
  #others = new Map<string, OtherRestart>();
  #expected: OwnerRef[] = [];

  constructor(ref: ObjectRef) {
    this.workloads = new WorkloadCache(ref);
  }

  /** What has been read, with the Pods as the watch has them now. */
  get targets(): Targets {
    const { pods, resourceVersion, wholeNamespace, selector } = this.pods;
    const complete = this.#isNarrowed && this.#knowsWorkloads(pods);
    const { workloads, records } = this.workloads;
    const podSelector = formatSelector(selector) || undefined;
    return {
      pods,
      resourceVersion,
      wholeNamespace,
      complete,
      podSelector,
      workloads,
      records,
      others: this.#others,
      contents: this.workloads.objects.contents,
      versions: this.workloads.objects.versions,
    };
  }

  /** Undefined unless they are being followed. */
  get listedPods(): Pod[] | undefined {
    return this.pods.isListed ? this.pods.pods : undefined;
  }

  /** The unfinished workloads whose Pods have come or gone since they were read. */
  get changed(): OwnerRef[] {
    const { pods } = this.pods;
    return this.workloads.changed(pods, this.#stale(pods), this.#restart?.id);
  }

  async read(
    context: Context,
    detection: Detection,
    { storeOnly, budget = Infinity }: ReadOptions = {},
  ): Promise<Targets> {
    const { policy, config } = detection;
    await this.#ahead;
    this.#detection = detection;
    this.#readAt = context.clock.now();
    // A cutoff must come from a list that was begun after the object was read.
    const forCutoff = this.#restart?.changes.some((change) => needsCutoff(change, policy)) ?? false;
    if (forCutoff || this.#version !== config?.resourceVersion) this.#reset(context.settings);
    if (storeOnly && !forCutoff) return this.targets;

    if (!this.#knowsOptedIn && !(storeOnly && policy.annotated)) {
      const optedIn = await findOptedIn(context, detection.request.ref, config?.annotations ?? {}, {
        onePage: storeOnly,
      });
      this.workloads.setOptedIn(optedIn ?? []);
      this.#knowsOptedIn = optedIn !== undefined;
      const isBegun = this.#restart?.id !== undefined || this.#restart?.workloads.length;
      if (optedIn?.length === 0 && !policy.annotated && !isBegun) return { ...this.targets, complete: true };
    }
    if (!this.pods.isListed) await this.#listPods(context, detection, forCutoff);
    // An object's appearance concerns only optional references, whoever has opted in.
    const isEdit = includesEdit(this.#restart?.changes ?? []);
    this.#knowsOptedIn ||= !isEdit && !this.pods.pods.some(({ reads }) => reads?.optional);
    await this.#readWorkloads(context, detection, storeOnly ? 0 : context.clock.now() + budget);
    if (storeOnly) return this.targets;
    await this.#confirm(context);
    await this.#readOthers(context, detection.request.ref);
    return this.targets;
  }

  /** Begins on a new restart's few workloads while its change is stored. Nobody waits, and `read` repeats what fails. */
  readAhead(context: Context, { policy }: Detection): void {
    // After a delay they would have to be read again.
    if ((policy.restartDelay ?? context.settings.restartDelay) > 0) return;
    const { pods } = this.pods;
    const stale = this.#stale(pods);
    const controllers = new Set(stale.map(({ controller }) => controller?.uid));
    if (this.#restart?.id !== undefined || controllers.size > READ_AHEAD) return;
    this.#ahead = this.workloads.read(context, pods, stale, undefined, Infinity).catch(() => {});
  }

  /** Has the next read bring these workloads up to date, since it is likely to act on them. */
  expect(owners: OwnerRef[]): void {
    this.#expected = owners;
  }

  get expectsAny(): boolean {
    return this.#expected.length > 0;
  }

  /** Whether what is known of a workload is good enough to act on. */
  isConfirmed(owner: OwnerRef, now: number): boolean {
    return (
      this.object.isFresh &&
      this.#isFresh(owner) &&
      !this.pods.isSilent(this.#readAt) &&
      !this.#trails(owner, now)
    );
  }

  learn(results: StepResult[], now: number): void {
    for (const result of results) {
      this.workloads.learn(result, now);
      for (const action of result.taken) {
        const effect = "note" in action ? { note: action.note } : EFFECTS[action.verb];
        if (effect) this.pods.assume(action.pods, effect);
      }
    }
  }

  get #restart(): Restart | undefined {
    return this.#detection?.record?.restart;
  }

  #reset({ workloadAnnotations, runJobs }: Rules): void {
    this.#version = this.#detection?.config?.resourceVersion;
    this.#knowsOptedIn = !workloadAnnotations && !runJobs;
    this.#isNarrowed = false;
    this.pods.forget();
  }

  async #listPods(context: Context, { request, policy }: Detection, forCutoff: boolean): Promise<void> {
    if (this.#isNarrowed) return this.pods.relist(context);
    const criteria = { ref: request.ref, selector: policy.podDeleteSelector, self: context.settings };
    const kept = this.#restart?.pods;
    const narrowed =
      !forCutoff && kept && kept.of === this.#version ? parseSelector(kept.selector) : undefined;
    const isWide =
      context.settings.workloadAnnotations || policy.restartConsumers === true || !policy.podDeleteSelector;
    const selector = narrowed?.ok ? narrowed.value : isWide ? [] : (policy.podDeleteSelector ?? []);
    await this.pods.start(context, criteria, selector);
    // If the selector matches nothing, a cutoff over the namespace still holds once the selector is mended.
    if (forCutoff && selector.length > 0 && this.pods.pods.length === 0)
      await this.pods.start(context, criteria, []);
  }

  async #readWorkloads(context: Context, { policy }: Detection, stopAt: number): Promise<void> {
    const { id, workloads: listed = [] } = this.#restart ?? {};
    // After the Pods: a workload's status is stored before its Pods go, so one of the two shows it.
    if (!this.#knowsBegun && id !== undefined && stopAt > 0) await this.workloads.listBegun(context, id);
    this.#knowsBegun ||= id === undefined || stopAt > 0;
    for (const owner of listed) this.workloads.add(owner);
    const takesBarePods = reachesBarePods(policy, context.settings);
    const read = (): Promise<void> => {
      const { pods } = this.pods;
      const stale = this.#stale(pods);
      if (takesBarePods && stale.length > 0) this.workloads.add(NO_WORKLOAD);
      return this.workloads.read(context, pods, stale, id, stopAt);
    };
    await read();
    if (this.#isNarrowed || !this.#knowsWorkloads(this.pods.pods)) return;
    const isTooNarrow = this.#narrow(takesBarePods);
    this.#isNarrowed = true;
    if (isTooNarrow) await this.pods.relist(context).then(read);
  }

  /** Reads again whatever is too old to act by. */
  async #confirm(context: Context): Promise<void> {
    const { clock } = context;
    const owners = this.#expected;
    const reread = (some: OwnerRef[]): Promise<void> =>
      this.workloads.reread(context, some, this.pods.pods, this.#restart?.id);
    const isSilent = owners.length > 0 && this.pods.isSilent(clock.now());
    await Promise.all([
      reread(owners.filter((owner) => !this.#isFresh(owner))),
      isSilent && this.pods.relist(context),
    ]);
    if (owners.some((owner) => this.#trails(owner, clock.now()))) await this.pods.relist(context);
    // Another instance may have begun one whose Pods have changed. Unknown to us, it would count as no canary.
    await reread(this.#notBegun(this.changed));
  }

  #isFresh(owner: OwnerRef): boolean {
    return this.workloads.isFresh(owner, this.#readAt);
  }

  /** A workload's Lease may tell of another object's restart long after it has ended. Only that object's record knows. */
  async #readOthers({ state }: Context, own: ObjectRef): Promise<void> {
    const told = [...this.workloads.records.values()].flatMap((record) => othersIn(record, own));
    const restarts = new Map(
      told.map(([ref, status]) => [restartKey(ref, status), { ref, id: status.restart }]),
    );
    const others = await Promise.all(
      [...restarts].map(async ([key, { ref, id }]): Promise<[string, OtherRestart]> => {
        const { restart, goneAt } = (await state.peekRecord(ref)) ?? {};
        if (restart?.id !== id) return [key, "ended"];
        return [
          key,
          goneAt !== undefined ? "suspended" : restart.halted || restart.wasHalted ? "holding" : "running",
        ];
      }),
    );
    this.#others = new Map(others);
  }

  /** Chooses the selector for the rest of the restart. True if the last list lacked some of what it takes in. */
  #narrow(takesBarePods: boolean): boolean {
    const { workloads } = this.workloads;
    const all = [...new Set(workloads.values())];
    const isCovered = coversWorkloads(this.pods.selector, all);
    // A finished workload is not read again, so its labels may be unknown. Its Pods still have to be followed.
    const { hasUnread } = this.workloads;
    if (isCovered && (this.pods.selector.length > 0 || hasUnread)) return false;
    const outside = this.#stale(this.pods.pods).filter(
      ({ controller }) => !controller || !workloads.has(controller.uid),
    );
    const hasNoWorkload = takesBarePods && outside.length > 0;
    const selector = hasNoWorkload || hasUnread ? [] : selectorOver(all);
    this.pods.select(selector, selector.length > 0 ? outside : []);
    return !isCovered;
  }

  #knowsWorkloads(pods: Pod[]): boolean {
    const isComplete = this.workloads.isComplete(pods, this.#stale(pods), this.#restart?.id);
    return isComplete && this.#knowsOptedIn && this.#knowsBegun;
  }

  /** The Pods that the object's own annotations make stale. A cutoff that is still to be taken will take in them all. */
  #stale(pods: Pod[]): Pod[] {
    const { policy, config } = this.#detection ?? {};
    if (!policy || !this.#restart) return [];
    const { changes } = withCutoffs(
      this.#restart,
      policy,
      config,
      { pods, wholeNamespace: true },
      this.#readAt,
    );
    return pods.filter(
      (pod) =>
        !pod.terminating &&
        missedChange(
          pod,
          reachOf(pod, policy, undefined),
          changesInForce(changes, config).map(withIgnoredKeys),
        ),
    );
  }

  #notBegun(owners: OwnerRef[]): OwnerRef[] {
    const ref = this.#detection?.request.ref;
    return owners.filter(
      ({ uid }) =>
        ref && statusIn(this.workloads.recordOf(uid), ref, this.#restart?.id)?.startedAt === undefined,
    );
  }

  /** Claims are dropped once their Pods are seen to be gone, so an older list could count those Pods as available. */
  #trails({ uid }: OwnerRef, now: number): boolean {
    const record = this.workloads.recordOf(uid);
    // After etcd is restored from a backup, versions start again lower.
    return (
      record !== undefined &&
      now - record.at < CLAIM_LAPSE &&
      isOlderVersion(this.pods.resourceVersion, record.resourceVersion)
    );
  }
}

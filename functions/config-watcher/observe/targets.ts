import { SECOND } from "../../platform/duration.ts";
import type { VersionedLease } from "../../platform/kubernetes/leases.ts";
import { isOlderVersion } from "../../platform/kubernetes/resource-version.ts";
import { isImpliedBy } from "../../platform/kubernetes/selector.ts";
import type { Detection } from "../analyze/detect/detect-change.ts";
import { CLAIM_LAPSE } from "../analyze/strategies/waves.ts";
import { NO_WORKLOAD, type Targets } from "../analyze/targets/groups.ts";
import { isJobPod } from "../analyze/targets/skips.ts";
import { needsCutoff, targetsKey } from "../analyze/targets/staleness.ts";
import type { Cluster } from "../context.ts";
import type { OwnerRef, Pod, Workload } from "../model.ts";
import { parseWave } from "../state/wave-record.ts";
import { PodView } from "./pod-view.ts";
import { findOptedIn, readWorkload, workloadRefOf } from "./workload.ts";

/** A watch can hang without breaking, so after this much silence it is no basis for an eviction. */
const TRUSTED_SILENCE = 2 * SECOND;
const MAX_LISTS = 4;

/** Reads one object's targets. A hop keeps one for all its looks, and so lists the Pods only once. */
export class TargetReader {
  /** By the UID of the workload. */
  readonly waveSlots = new Map<string, VersionedLease>();
  readonly #onView: ((view: PodView) => void) | undefined;
  /** By the UID of a controller. Who owns a ReplicaSet does not change. */
  readonly #owners = new Map<string, OwnerRef | undefined>();
  #workloads = new Map<string, Workload>();
  #optedIn: OwnerRef[] | undefined;
  #view: PodView | undefined;
  #key = "";

  /** `onView` is given each new list, to watch it. */
  constructor(onView?: (view: PodView) => void) {
    this.#onView = onView;
  }

  /** What was last read, with the Pods as the watch has them now. */
  get targets(): Targets {
    return {
      pods: this.#view?.pods ?? [],
      resourceVersion: this.#view?.resourceVersion ?? "",
      wholeNamespace: this.#view?.wholeNamespace ?? true,
      workloads: this.#workloads,
      waves: new Map([...this.waveSlots].map(([uid, { text }]) => [uid, parseWave(text)])),
    };
  }

  get isSilent(): boolean {
    return this.#view !== undefined && Date.now() - this.#view.heardAt > TRUSTED_SILENCE;
  }

  async read(cluster: Cluster, detection: Detection, { relist = false } = {}): Promise<Targets> {
    const { kubernetes, settings } = cluster;
    const { hint, policy, record, config } = detection;
    // A cutoff must come from a list that was begun after the object was read.
    const forCutoff = record?.restart?.changes.some((change) => needsCutoff(change, policy)) ?? false;
    const isNew = forCutoff || this.#key !== targetsKey(policy);
    this.#key = targetsKey(policy);
    if (settings.workloadAnnotations && (isNew || !this.#optedIn)) {
      this.#optedIn = await findOptedIn(kubernetes, hint.ref, config?.annotations ?? {});
    }
    if (!policy.annotated && !this.#optedIn?.length && !record?.restart?.workloads.length) {
      this.stop();
      return new TargetReader().targets;
    }

    const lens = { ref: hint.ref, selector: policy.podDeleteSelector, self: settings };
    let whole =
      settings.workloadAnnotations || policy.restartConsumers === true || this.#view?.wholeNamespace === true;
    let view = relist || isNew || !this.#view?.following ? undefined : this.#view;
    for (let lists = 1; ; lists++) {
      view ??= await PodView.list(kubernetes, lens, whole);
      await this.#readWorkloads(cluster, detection, view.pods);
      // If the selector matches nothing, a cutoff over the namespace still holds once the selector is mended.
      const isEnough = this.#coversWorkloads(detection) && !(forCutoff && view.pods.length === 0);
      const tooNarrow = !view.wholeNamespace && !isEnough;
      if (!tooNarrow && !this.#trailsAWave(view)) break;
      if (lists === MAX_LISTS) throw new Error("The Pod list keeps trailing another instance's wave.");
      whole ||= tooNarrow;
      view = undefined;
    }
    if (view !== this.#view) {
      this.stop();
      this.#view = view;
      this.#onView?.(view);
    }
    return this.targets;
  }

  stop(): void {
    this.#view?.stop();
  }

  async #readWorkloads(
    { kubernetes, state }: Cluster,
    { hint: { ref }, policy, record }: Detection,
    pods: Pod[],
  ): Promise<void> {
    const resolve = async (some: Pod[]): Promise<OwnerRef[]> => {
      const controllers = byUid(
        some.flatMap((pod) => (pod.mirror || isJobPod(pod) ? [] : (pod.controller ?? []))),
      );
      const unknown = controllers.filter(({ uid }) => !this.#owners.has(uid));
      await Promise.all(
        unknown.map(async (each) =>
          this.#owners.set(each.uid, await workloadRefOf(kubernetes, ref.namespace, each)),
        ),
      );
      return controllers.flatMap(({ uid }) => this.#owners.get(uid) ?? []);
    };
    const targeted = await resolve(
      pods.filter((pod) => pod.selected || (policy.restartConsumers && pod.reads)),
    );
    const begun = record?.restart?.workloads.filter(({ uid }) => uid !== NO_WORKLOAD.uid) ?? [];
    const owners = byUid([...targeted, ...begun, ...(this.#optedIn ?? [])]);
    // A Deployment's other ReplicaSets are named after it, cut short to fit their hash.
    const stems = owners
      .filter(({ kind }) => kind === "Deployment")
      .map(({ name }) => `${name}-`.slice(0, 240));
    await resolve(pods.filter(({ controller }) => stems.some((stem) => controller?.name.startsWith(stem))));

    const workloads = new Map<string, Workload>();
    const read = async (owner: OwnerRef): Promise<void> => {
      const optedIn = this.#optedIn?.some(({ uid }) => uid === owner.uid) ?? false;
      const [workload, slot] = await Promise.all([
        readWorkload(kubernetes, owner, ref, optedIn),
        state.readWave(owner),
      ]);
      if (workload) workloads.set(owner.uid, workload);
      this.waveSlots.set(owner.uid, slot);
    };
    await Promise.all(owners.map(read));
    for (const [controller, owner] of this.#owners) {
      const workload = owner && workloads.get(owner.uid);
      if (workload) workloads.set(controller, workload);
    }
    this.#workloads = workloads;
  }

  /** Availability is counted over all of a workload's Pods, so the selector must take them all in. */
  #coversWorkloads({ policy }: Detection): boolean {
    const isCovered = ({ spec }: Workload): boolean =>
      spec !== undefined && isImpliedBy(policy.podDeleteSelector ?? [], spec.matchLabels);
    return [...this.#workloads.values()].every(isCovered);
  }

  /** Claims are dropped once their Pods are seen to be gone, so an older list could count those Pods as available. */
  #trailsAWave({ resourceVersion }: PodView): boolean {
    return [...this.waveSlots.values()].some(({ text }) => {
      const wave = parseWave(text);
      // After etcd is restored from a backup, versions start again lower.
      return (
        wave && Date.now() - wave.at < CLAIM_LAPSE && isOlderVersion(resourceVersion, wave.resourceVersion)
      );
    });
  }
}

function byUid(owners: OwnerRef[]): OwnerRef[] {
  return [...new Map(owners.map((owner) => [owner.uid, owner])).values()];
}

import pLimit from "p-limit";
import { MINUTE, SECOND } from "../../platform/duration.ts";
import type { VersionedLease } from "../../platform/kubernetes/leases.ts";
import { isOlderVersion } from "../../platform/kubernetes/resource-version.ts";
import { keyOf, type Stored } from "../../platform/kubernetes/resources.ts";
import { isJobPod } from "../analyze/pods/skips.ts";
import { NO_WORKLOAD } from "../analyze/pods/targets.ts";
import { foldResult, type StepResult } from "../analyze/workload/step-result.ts";
import { restartAnnotation } from "../analyze/workload/strategies/rollout.ts";
import { ownerOf } from "../analyze/workload/workload-restart.ts";
import type { Context } from "../context.ts";
import {
  isReady,
  type ObjectRef,
  type OptIn,
  type OwnerRef,
  type Pod,
  refOfKey,
  shortUid,
  type Workload,
} from "../model.ts";
import { parseWorkloadRecord } from "../state/formats.ts";
import type { Version } from "../state/object-record.ts";
import { othersIn, statusIn, type WorkloadRecord } from "../state/workload-record.ts";
import { kindOf, toWorkload } from "../workloads/kinds.ts";
import type { WorkloadObject } from "../workloads/workload-kind.ts";
import type { OptedIn } from "./opted-in.ts";
import { OtherObjects } from "./other-objects.ts";
import { isReplicaSet, readOwner, readWorkload } from "./owners.ts";

const READS_AT_ONCE = 24;
/** A workload that was read this lately is not read again, not even to act on it. */
const FRESH = 500;
/** The same while a rollout of ours goes well, since its Pods are expected to come and go. */
const IN_ROLLOUT = 3 * SECOND;
/** One whose Pods stay the same is read again this often. */
const RESYNC = MINUTE;

interface Entry {
  owner: OwnerRef;
  /** Undefined if it is gone. */
  workload?: Workload | undefined;
  /** Undefined until the workload has been read, and again once what was read is known to be out of date. */
  readAt?: number | undefined;
  /** Its Pods as they were when it was read, and since when they have been those. */
  podSet?: string;
  podSetSince: number;
  /** A rollout of ours is under way, old Pods still serve, and none is in trouble. */
  rollsWell?: boolean | undefined;
  lease?: VersionedLease | undefined;
  /** What the Lease holds, with what has been learned since. */
  record?: WorkloadRecord | undefined;
}

export interface TakenStep extends StepResult {
  /** The API server's answer to the step's patch of a workload. */
  patched?: Stored<WorkloadObject> | undefined;
}

/** The Pods that the object's own annotations name for a pending version, and those of them that are stale. */
export interface Reached {
  all: Pod[];
  stale: Pod[];
}

/** The workloads of one object's restart, with their Leases. They cannot be watched, so their Pods vouch for them. */
export class WorkloadCache {
  readonly others = new OtherObjects();
  readonly #ref: ObjectRef;
  /** By the UID of a Pod's controller. Who owns a ReplicaSet does not change. */
  readonly #owners = new Map<string, OwnerRef | undefined>();
  readonly #entries = new Map<string, Entry>();
  #optedIn = new Map<string, OptIn>();

  constructor(ref: ObjectRef) {
    this.#ref = ref;
  }

  /** By the UID of a Pod's controller, and by their own. */
  get workloads(): Map<string, Workload> {
    const workloads = new Map<string, Workload>();
    for (const [uid, { workload }] of this.#entries) {
      const spec = workload?.spec && { ...workload.spec, optedIn: this.#optedIn.get(uid) };
      if (workload) workloads.set(uid, { ...workload, spec });
    }
    for (const [controller, owner] of this.#owners) {
      const workload = owner && workloads.get(owner.uid);
      if (workload) workloads.set(controller, workload);
    }
    return workloads;
  }

  get records(): Map<string, WorkloadRecord | undefined> {
    return new Map([...this.#entries].map(([uid, { record }]) => [uid, record]));
  }

  get hasUnread(): boolean {
    return [...this.#entries.values()].some(({ podSet }) => podSet === undefined);
  }

  recordOf(uid: string): WorkloadRecord | undefined {
    return this.#entries.get(uid)?.record;
  }

  /** Whether its trial of the newest version is known to have begun. Otherwise another instance may have begun it since. */
  isBegun({ uid }: OwnerRef, pending: Version[]): boolean {
    const { startedAt, trial } = statusIn(this.recordOf(uid), this.#ref, pending) ?? {};
    return (
      startedAt !== undefined && trial?.version === pending.at(-1)?.id && trial?.result?.is !== "refused"
    );
  }

  leaseOf({ uid }: OwnerRef): VersionedLease | undefined {
    return this.#entries.get(uid)?.lease;
  }

  add(owner: OwnerRef): void {
    this.#entry(owner);
  }

  setOptedIn(found: OptedIn[]): void {
    this.#optedIn = new Map(found.map(({ owner, optIn }) => [owner.uid, optIn]));
    for (const { owner } of found) this.add(owner);
  }

  /** Finds the workloads that the restart has come to, whether or not they have any Pods now. */
  async listBegun({ state }: Context, pending: Version[]): Promise<void> {
    for await (const lease of state.workloadRecordsOf(this.#ref)) {
      const record = parseWorkloadRecord(lease.text);
      if (record?.owner && statusIn(record, this.#ref, pending))
        Object.assign(this.#entry(record.owner), { lease, record });
    }
  }

  /** Whether every workload that matters is known. */
  isComplete(pods: Pod[], reached: Reached, pending: Version[]): boolean {
    const unresolved = this.#unresolved(pods, reached);
    const unread = this.#open(pods, reached, pending).some(
      ({ readAt, lease }) => readAt === undefined || !lease,
    );
    return unresolved.length === 0 && !unread;
  }

  /** Reads what is missing or out of date. No call is begun after `stopAt`, and what has been read is kept. */
  async read(
    context: Context,
    pods: Pod[],
    reached: Reached,
    pending: Version[],
    stopAt: number,
  ): Promise<void> {
    const { kubernetes, clock } = context;
    const each = <T>(items: T[], read: (item: T) => Promise<void>): Promise<unknown> =>
      pLimit(READS_AT_ONCE).map(items, (item) => (clock.now() < stopAt ? read(item) : undefined));
    // The first round names the workloads, whose other ReplicaSets the second finds.
    for (let round = 1; round <= 2; round++) {
      await each(this.#unresolved(pods, reached), async (controller) => {
        this.#owners.set(controller.uid, await readOwner(kubernetes, this.#ref.namespace, controller));
      });
    }
    const podSet = this.#podSet(pods);
    const isRolled = ({ record }: Entry): boolean => {
      const status = statusIn(record, this.#ref, pending);
      return status?.rolledFor !== undefined && status.finishedAt === undefined;
    };
    const ownersOf = (some: Pod[]): Set<unknown> => new Set(some.map((pod) => this.#ownerOf(pod)?.uid));
    const serving = ownersOf(reached.stale.filter(isReady));
    const troubled = ownersOf(pods.filter(({ trouble }) => trouble));
    const due = this.#open(pods, reached, pending).filter((entry) => {
      const { owner, rollsWell: before } = entry;
      entry.rollsWell =
        isRolled(entry) &&
        entry.workload?.spec?.outdated &&
        serving.has(owner.uid) &&
        !troubled.has(owner.uid);
      // The next workload may be waiting for this rollout's end.
      if (before && !entry.rollsWell) entry.readAt = undefined;
      return isDue(entry, podSet(entry), isRolled(entry), clock.now());
    });
    await each(due, (entry) => this.#refresh(context, entry, podSet(entry), pending));
  }

  isReadSince({ uid }: OwnerRef, time: number): boolean {
    return (this.#entries.get(uid)?.readAt ?? -Infinity) >= time;
  }

  /** Differs once the workload or its Lease has been changed by someone else. Only a patch depends on its status. */
  signatureOf({ uid }: OwnerRef, isPatched: boolean): string {
    const { workload, lease } = this.#entries.get(uid) ?? {};
    return JSON.stringify([
      workload && { ...workload.spec, ...(!isPatched && { resourceVersion: "" }) },
      lease?.text,
    ]);
  }

  isKnown(pod: Pod): boolean {
    return this.#entries.has(this.#ownerOf(pod)?.uid ?? "-");
  }

  /** Those whose Pods have come or gone since they were read. */
  changed(pods: Pod[], reached: Reached, pending: Version[]): OwnerRef[] {
    const podSet = this.#podSet(pods);
    return this.#open(pods, reached, pending).flatMap((entry) =>
      entry.podSet === podSet(entry) ? [] : entry.owner,
    );
  }

  async reread(context: Context, owners: OwnerRef[], pods: Pod[], pending: Version[]): Promise<void> {
    const podSet = this.#podSet(pods);
    const entries = owners.map((owner) => this.#entry(owner));
    await pLimit(READS_AT_ONCE).map(entries, (entry) =>
      this.#refresh(context, entry, podSet(entry), pending),
    );
  }

  learn(result: TakenStep, now: number): void {
    const { step, taken, patched } = result;
    const entry = this.#entry(ownerOf(step.workload));
    // The answer to a patch is as good as a read, unless the template is in another workload.
    if (patched && !step.workload.spec?.lender) {
      entry.workload = toWorkload(entry.owner, patched, restartAnnotation(this.#ref));
      entry.readAt = now;
    } else if (patched || taken.some(({ verb }) => verb === "run")) entry.readAt = undefined;
    if (result.retry) Object.assign(entry, { readAt: undefined, lease: undefined });
    else Object.assign(entry, { lease: result.lease ?? entry.lease, record: foldResult(result, now) });
  }

  #entry(owner: OwnerRef): Entry {
    const entry = this.#entries.get(owner.uid) ?? { owner, podSetSince: 0 };
    this.#entries.set(owner.uid, entry);
    return entry;
  }

  #ownerOf({ controller }: Pod): OwnerRef | undefined {
    return controller && (isReplicaSet(controller) ? this.#owners.get(controller.uid) : controller);
  }

  /** The ReplicaSets of the Pods that are reached, and those named like a workload's, whose owners are not known yet. */
  #unresolved(pods: Pod[], reached: Reached): OwnerRef[] {
    for (const pod of reached.all) {
      const owner = pod.mirror || isJobPod(pod) ? undefined : this.#ownerOf(pod);
      if (owner) this.add(owner);
    }
    // A ReplicaSet's name is its owner's, cut short to leave room for a hash.
    const stems = new Set([...this.#entries.values()].map(({ owner }) => owner.name.slice(0, 240)));
    const isRelated = ({ name }: OwnerRef): boolean =>
      stems.has(name.slice(0, name.lastIndexOf("-")).slice(0, 240)) || stems.has(name.slice(0, 240));
    const related = pods.filter(({ controller }) => controller && isRelated(controller));
    const controllers = [...reached.all, ...related].flatMap(({ controller }) => controller ?? []);
    const unknown = controllers.filter((each) => isReplicaSet(each) && !this.#owners.has(each.uid));
    return [...new Map(unknown.map((each) => [each.uid, each])).values()];
  }

  /** All but those that have finished and are well. One that has opted in may have stale Pods that only it can tell. */
  #open(pods: Pod[], reached: Reached, pending: Version[]): Entry[] {
    const suspect = pods.filter(
      ({ trouble, overdueAt, note, restarted }) => trouble ?? overdueAt ?? note ?? restarted,
    );
    const withWork = new Set([...reached.stale, ...suspect].map((pod) => this.#ownerOf(pod)?.uid));
    return [...this.#entries.values()].filter(
      ({ owner: { uid }, record, lease }) =>
        !lease ||
        withWork.has(uid) ||
        this.#optedIn.has(uid) ||
        statusIn(record, this.#ref, pending.slice(-1))?.finishedAt === undefined,
    );
  }

  #podSet(pods: Pod[]): (entry: Entry) => string {
    const podSets = new Map<string | undefined, Set<string>>();
    for (const pod of pods) {
      const uid = this.#ownerOf(pod)?.uid;
      const podSet = podSets.get(uid) ?? new Set();
      podSets.set(uid, podSet.add(`${shortUid(pod)}${pod.terminating ? "-" : pod.detached ? "+" : ""}`));
      // A reload replaces no Pod, so only its first note shows that it has begun.
      if (pod.note) podSet.add(`@${pod.note.change}`);
    }
    return ({ owner }) => [...(podSets.get(owner.uid) ?? [])].sort().join();
  }

  async #refresh(context: Context, entry: Entry, podSet: string, pending: Version[]): Promise<void> {
    const { state, clock } = context;
    const { owner } = entry;
    const readAt = clock.now();
    // A write to the Lease would show that it has changed. Without one, only its Pods or its template show that
    // another instance has begun. The status is stored before either changes, so it is read after them.
    const isBegun = this.isBegun(owner, pending);
    const readLease = (): Promise<VersionedLease> => state.readWorkloadRecord(this.#ref, owner);
    // Objects share their Jobs through the Lease. It comes first, or a Job that it names could seem to be gone.
    const shared = kindOf(owner)?.asJob && (await readLease());
    // Whether another object's halt holds this workload depends on that object's trial here.
    const isOutdated = (!isBegun && podSet !== entry.podSet) || this.others.isAnyHalted;
    const [workload, known] = await Promise.all([
      owner.uid === NO_WORKLOAD.uid ? undefined : readWorkload(context, owner, this.#ref),
      shared ?? (!entry.lease || isOutdated ? readLease() : entry.lease),
    ]);
    const mark = workload?.spec?.restartedFor;
    // On a first read, the mark of an earlier restart is no news. With a second version, a revert may have put it back.
    const isEarlier =
      !entry.workload && pending.length === 1 && pending.every(({ id }) => isOlderVersion(mark ?? "", id));
    const isPatched = !isEarlier && mark !== entry.workload?.spec?.restartedFor;
    const lease = !isBegun && isPatched ? await readLease() : known;
    const record = lease.text === entry.lease?.text ? entry.record : parseWorkloadRecord(lease.text);
    const { references = [] } = workload?.spec ?? {};
    const { inputs = {} } = statusIn(record, this.#ref, pending)?.trial ?? {};
    const objects = [
      ...references.map(({ kind, name }) => ({ ...this.#ref, kind, name })),
      ...othersIn(record, this.#ref).map(([ref]) => ref),
      // A workload that is gone has no template to tell what it read.
      ...(workload ? [] : Object.keys(inputs).flatMap((key) => refOfKey(key) ?? [])),
    ];
    const others = objects.filter((ref) => keyOf(ref) !== keyOf(this.#ref));
    await Promise.all(others.map((ref) => this.others.read(context, ref)));
    if (podSet !== entry.podSet) entry.podSetSince = readAt;
    Object.assign(entry, { workload, lease, record, readAt, podSet });
  }
}

function isDue(
  { workload, lease, readAt, podSet, podSetSince, rollsWell }: Entry,
  current: string,
  isRolled: boolean,
  now: number,
): boolean {
  if (readAt === undefined || !lease) return true;
  const goodFor = rollsWell ? IN_ROLLOUT : FRESH;
  const { busyWith, ours = [] } = workload?.spec?.jobs ?? {};
  if (podSet !== current || busyWith || ours.some(({ outcome }) => !outcome)) return now - readAt > goodFor;
  // The end of a rollout, a patch that is undone or a Pod that is refused shows only in the workload: most likely soon.
  const attached = current.split(",").filter((pod) => /^\w+$/.test(pod)).length;
  const rest =
    workload?.spec && (isRolled || workload.spec.outdated || attached < workload.spec.desired)
      ? Math.min(Math.max(goodFor, (now - podSetSince) / 2), RESYNC)
      : RESYNC;
  return now - readAt > rest;
}

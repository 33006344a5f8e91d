import pLimit from "p-limit";
import { MINUTE } from "../../platform/duration.ts";
import type { VersionedLease } from "../../platform/kubernetes/leases.ts";
import { keyOf } from "../../platform/kubernetes/resources.ts";
import { isJobPod } from "../analyze/pods/skips.ts";
import { NO_WORKLOAD } from "../analyze/pods/targets.ts";
import { foldResult, type StepResult } from "../analyze/workload/step-result.ts";
import { ownerOf } from "../analyze/workload/step.ts";
import type { Context } from "../context.ts";
import { type ObjectRef, type OptIn, type OwnerRef, type Pod, shortUid, type Workload } from "../model.ts";
import { parseWorkloadRecord, statusIn, type WorkloadRecord } from "../state/workload-record.ts";
import { kindOf } from "../workloads/kinds.ts";
import { ContentCache } from "./content-cache.ts";
import type { OptedIn } from "./opted-in.ts";
import { isReplicaSet, readOwner, readWorkload } from "./owners.ts";

const READS_AT_ONCE = 24;
/** A workload that was read this lately is not read again, not even to act on it. */
const FRESH = 500;
/** One whose Pods stay the same is read again this often. */
const RESYNC = MINUTE;

interface Entry {
  owner: OwnerRef;
  /** Undefined if it is gone. */
  workload?: Workload | undefined;
  /** Undefined until the workload has been read, and again once we have changed it. */
  readAt?: number | undefined;
  /** Its Pods as they were when it was read, and since when they have been those. */
  members?: string;
  membersSince: number;
  lease?: VersionedLease | undefined;
  /** What the Lease holds, with what has been learned since. */
  record?: WorkloadRecord | undefined;
}

/** The workloads of one object's restart, with their Leases. They cannot be watched, so their Pods vouch for them. */
export class WorkloadCache {
  readonly objects = new ContentCache();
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
    return [...this.#entries.values()].some(({ members }) => members === undefined);
  }

  recordOf(uid: string): WorkloadRecord | undefined {
    return this.#entries.get(uid)?.record;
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
  async listBegun({ state }: Context, restart: string): Promise<void> {
    for await (const lease of state.workloadRecordsOf(this.#ref)) {
      const record = parseWorkloadRecord(lease.text);
      if (record?.owner && statusIn(record, this.#ref, restart))
        Object.assign(this.#entry(record.owner), { lease, record });
    }
  }

  /** Whether every workload that matters is known. `stale` are the Pods that are so whatever their workload. */
  isComplete(pods: Pod[], stale: Pod[], restart: string | undefined): boolean {
    const unresolved = this.#unresolved(pods, stale);
    const unread = this.#open(pods, stale, restart).some(
      ({ readAt, lease }) => readAt === undefined || !lease,
    );
    return unresolved.length === 0 && !unread;
  }

  /** Reads what is missing or out of date. No call is begun after `stopAt`, and what has been read is kept. */
  async read(
    context: Context,
    pods: Pod[],
    stale: Pod[],
    restart: string | undefined,
    stopAt: number,
  ): Promise<void> {
    const { kubernetes, clock } = context;
    const each = <T>(items: T[], read: (item: T) => Promise<void>): Promise<unknown> =>
      pLimit(READS_AT_ONCE).map(items, (item) => (clock.now() < stopAt ? read(item) : undefined));
    // The first round names the workloads, whose other ReplicaSets the second finds.
    for (let round = 1; round <= 2; round++) {
      await each(this.#unresolved(pods, stale), async (controller) => {
        this.#owners.set(controller.uid, await readOwner(kubernetes, this.#ref.namespace, controller));
      });
    }
    const members = this.#members(pods);
    const due = this.#open(pods, stale, restart).filter((entry) => isDue(entry, members(entry), clock.now()));
    await each(due, (entry) => this.#refresh(context, entry, members(entry), restart));
  }

  isFresh({ uid }: OwnerRef, since: number): boolean {
    return (this.#entries.get(uid)?.readAt ?? -Infinity) >= since - FRESH;
  }

  /** Those whose Pods have come or gone since they were read. */
  changed(pods: Pod[], stale: Pod[], restart: string | undefined): OwnerRef[] {
    const members = this.#members(pods);
    return this.#open(pods, stale, restart).flatMap((entry) =>
      entry.members === members(entry) ? [] : entry.owner,
    );
  }

  async reread(
    context: Context,
    owners: OwnerRef[],
    pods: Pod[],
    restart: string | undefined,
  ): Promise<void> {
    const members = this.#members(pods);
    const entries = owners.map((owner) => this.#entry(owner));
    await pLimit(READS_AT_ONCE).map(entries, (entry) =>
      this.#refresh(context, entry, members(entry), restart),
    );
  }

  learn(result: StepResult, now: number): void {
    const entry = this.#entry(ownerOf(result.step));
    if (result.retry || result.taken.some(({ verb }) => verb === "rollout" || verb === "run"))
      entry.readAt = undefined;
    if (result.retry) entry.lease = undefined;
    else Object.assign(entry, { lease: result.lease ?? entry.lease, record: foldResult(result, now) });
  }

  #entry(owner: OwnerRef): Entry {
    const entry = this.#entries.get(owner.uid) ?? { owner, membersSince: 0 };
    this.#entries.set(owner.uid, entry);
    return entry;
  }

  #ownerOf({ controller }: Pod): OwnerRef | undefined {
    return controller && (isReplicaSet(controller) ? this.#owners.get(controller.uid) : controller);
  }

  /** The ReplicaSets of stale Pods, and those named like a workload's, whose owners are not known yet. */
  #unresolved(pods: Pod[], stale: Pod[]): OwnerRef[] {
    for (const pod of stale) {
      const owner = pod.mirror || isJobPod(pod) ? undefined : this.#ownerOf(pod);
      if (owner) this.add(owner);
    }
    // A ReplicaSet's name is its owner's, cut short to leave room for a hash.
    const stems = new Set([...this.#entries.values()].map(({ owner }) => owner.name.slice(0, 240)));
    const isRelated = ({ name }: OwnerRef): boolean =>
      stems.has(name.slice(0, name.lastIndexOf("-")).slice(0, 240)) || stems.has(name.slice(0, 240));
    const related = pods.filter(({ controller }) => controller && isRelated(controller));
    const controllers = [...stale, ...related].flatMap(({ controller }) => controller ?? []);
    const unknown = controllers.filter((each) => isReplicaSet(each) && !this.#owners.has(each.uid));
    return [...new Map(unknown.map((each) => [each.uid, each])).values()];
  }

  /** All but those that have finished and are well. One that has opted in may have stale Pods that only it can tell. */
  #open(pods: Pod[], stale: Pod[], restart: string | undefined): Entry[] {
    const suspect = pods.filter(
      ({ trouble, overdueAt, note, restarted }) => trouble ?? overdueAt ?? note ?? restarted,
    );
    const withWork = new Set([...stale, ...suspect].map((pod) => this.#ownerOf(pod)?.uid));
    return [...this.#entries.values()].filter(
      ({ owner: { uid }, record }) =>
        withWork.has(uid) ||
        this.#optedIn.has(uid) ||
        statusIn(record, this.#ref, restart)?.finishedAt === undefined,
    );
  }

  #members(pods: Pod[]): (entry: Entry) => string {
    const members = new Map<string | undefined, string[]>();
    for (const pod of pods) {
      const uid = this.#ownerOf(pod)?.uid;
      if (!members.has(uid)) members.set(uid, []);
      members.get(uid)?.push(`${shortUid(pod)}${pod.terminating ? "-" : pod.detached ? "+" : ""}`);
    }
    return ({ owner }) => members.get(owner.uid)?.sort().join() ?? "";
  }

  async #refresh(
    context: Context,
    entry: Entry,
    members: string,
    restart: string | undefined,
  ): Promise<void> {
    const { state, clock } = context;
    const { owner } = entry;
    const readAt = clock.now();
    // A write to the Lease would show that it has changed. Without one, only its Pods or its template show that
    // another instance has begun. The status is stored before either changes, so it is read after them.
    const isBegun = statusIn(entry.record, this.#ref, restart)?.startedAt !== undefined;
    const readLease = (): Promise<VersionedLease> => state.readWorkloadRecord(this.#ref, owner);
    // Objects share their Jobs through the Lease. It comes first, or a Job that it names could seem to be gone.
    const shared = kindOf(owner)?.asJob && (await readLease());
    const [workload, known] = await Promise.all([
      owner.uid === NO_WORKLOAD.uid ? undefined : readWorkload(context, owner, this.#ref),
      shared ?? (!entry.lease || (!isBegun && members !== entry.members) ? readLease() : entry.lease),
    ]);
    const isPatched = workload?.spec?.restartedFor !== entry.workload?.spec?.restartedFor;
    const lease = !isBegun && isPatched ? await readLease() : known;
    const objects = (workload?.spec?.references ?? []).map(({ kind, name }) => ({
      ...this.#ref,
      kind,
      name,
    }));
    await Promise.all(
      objects.filter((ref) => keyOf(ref) !== keyOf(this.#ref)).map((ref) => this.objects.read(context, ref)),
    );
    if (lease.text !== entry.lease?.text) entry.record = parseWorkloadRecord(lease.text);
    if (members !== entry.members) entry.membersSince = readAt;
    Object.assign(entry, { workload, lease, readAt, members });
  }
}

function isDue(
  { workload, lease, readAt, members, membersSince }: Entry,
  current: string,
  now: number,
): boolean {
  if (readAt === undefined || !lease) return true;
  const { busyWith, ours = [] } = workload?.spec?.jobs ?? {};
  if (members !== current || busyWith || ours.some(({ outcome }) => !outcome)) return now - readAt > FRESH;
  // The end of a rollout, or a Pod that is refused, shows only in the workload's status: most likely soon.
  const attached = current.split(",").filter((member) => /^\w+$/.test(member)).length;
  const rest =
    workload?.spec && (workload.spec.outdated || attached < workload.spec.desired)
      ? Math.min(Math.max(FRESH, (now - membersSince) / 2), RESYNC)
      : RESYNC;
  return now - readAt > rest;
}

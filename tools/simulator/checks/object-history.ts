import { isDeepStrictEqual } from "node:util";
import { SECOND } from "../../../functions/platform/duration.ts";
import type { Resources } from "../cluster/api-server.ts";
import { PAUSED, RESTART_BEFORE } from "../cluster/manifests.ts";
import type { ObjectSpec, WorkloadSpec } from "../schedule.ts";
import { keysReadBy, valueIn } from "../values.ts";
import type { PodHistory } from "./pod-history.ts";

/** One write of an object's data, or of its `restartBefore`. A time is Infinity until it has come. */
export interface Write {
  data: Record<string, string>;
  resourceVersion: number;
  at: number;
  /** When the restarter first read it or a later one. */
  readAt: number;
  /** When an Event first told of it or of a later one. By then it was stored. */
  toldAt: number;
  /** An Event has told of this very write, so it was not overtaken unseen. */
  wasTold: boolean;
  /** The latest that its change can have begun. A Pod that was created from then on is new. */
  beginsBy: number;
  /** The restarter is sure to have stored that it was still current at this time. */
  seenUntil: number;
  /** The time that `managedFields` gives for the data. */
  stamp: number;
  /** The restarter has made it. */
  isUndo: boolean;
}

/** The first try to replace one workload's Pods for one version. */
export interface Attempt {
  at: number;
  wasHealthy: boolean;
  /** It was granted, and no other version or object could have caused it. */
  isOwn: boolean;
}

/** One content of the key `value`, from the edit that wrote it to the next. A request for a restart begins a version too. */
export interface Version {
  value: string;
  write: Write;
  isRequest: boolean;
  /** The workloads that were healthy as it was written. */
  wereHealthy: Set<string>;
  /** By workload. */
  attempts: Map<string, Attempt>;
  /** The workloads in which a Pod that holds it has been available, and since when. */
  passed: Map<string, number>;
  /** The workloads whose failure has been reported, and since when it stands. */
  failures: Map<string, number>;
  /** When each reason was last given in an Event, and `REASON WORKLOAD` for each workload that the Event named. */
  told: Map<string, number>;
  haltedAt: number;
  /** When an Event first said that its restart had ended. A later end is about other keys. */
  endedAt: number;
  isCancelled: boolean;
  /** Another key that counts for some Pod has changed since. */
  isAmended: boolean;
  hasLateFiles: boolean;
  /** The sound Pods that have been called to load it. */
  called: Set<PodHistory>;
}

/** What has been written to one object, and what the audit log and the Events show that the restarter has made of it. */
export class ObjectHistory {
  readonly spec: ObjectSpec;
  readonly writes: Write[] = [];
  readonly versions: Version[] = [];
  /** For each value, the workloads in which a Pod that held it has ever been available. */
  readonly proofs = new Map<string, Set<string>>();
  /** The workloads that have been written to since an Event last said that nothing is pending. */
  readonly touched = new Set<string>();
  /** From the last Event's status. */
  state = "current";
  /** The last write of which an Event has said that nothing is pending, and when one first did. */
  settled: Write | undefined;
  endedAt = -Infinity;
  /** The write that was current at the last cancel. */
  cancelled: Write | undefined;
  cancelledAt = -Infinity;
  pausedSince = Infinity;
  deletedAt = Infinity;
  restartBefore = -Infinity;
  lastEventAt = -Infinity;
  lastExplainedAt = -Infinity;
  #podsListedAt = -Infinity;
  /** Writes that have been told of, though no Pod had been listed since they were read. */
  #awaitingList: Write[] = [];

  constructor(spec: ObjectSpec) {
    this.spec = spec;
  }

  get name(): string {
    return this.spec.name;
  }

  get current(): Version {
    return this.versionAt(Infinity);
  }

  get newest(): Write {
    return this.writeAt(Infinity);
  }

  /** As the Events tell it. */
  get isPending(): boolean {
    return this.state !== "current";
  }

  /** The time of the first write that no Event has called finished. */
  get changedSince(): number {
    const first = this.writes[this.settled ? this.writes.indexOf(this.settled) + 1 : 1];
    return first?.at ?? (this.isPending ? this.current.write.at : Infinity);
  }

  get exists(): boolean {
    return this.deletedAt === Infinity;
  }

  writeAt(resourceVersion: number): Write {
    const write = this.writes.findLast((each) => each.resourceVersion <= resourceVersion) ?? this.writes[0];
    if (!write) throw new Error(`${this.name} has not been created.`);
    return write;
  }

  versionAt(resourceVersion: number): Version {
    const version = this.versions.findLast(({ write }) => write.resourceVersion <= resourceVersion);
    if (!version) throw new Error(`${this.name} has not been created.`);
    return version;
  }

  /** The keys of two writes that count for the workload. */
  keysFor(workload: WorkloadSpec, a: Write, b: Write): string[] {
    const { namedBy, ignoreKeys } = this.spec;
    const keys = namedBy === "selector" ? Object.keys({ ...a.data, ...b.data }) : keysReadBy(workload);
    return keys.filter((key) => key !== ignoreKeys);
  }

  differ(workload: WorkloadSpec, a: Write, b: Write): boolean {
    return a !== b && this.keysFor(workload, a, b).some((key) => a.data[key] !== b.data[key]);
  }

  /** Returns the version that it begins, if any. */
  take({ metadata, data = {} }: Resources["configmaps"], now: number, isUndo: boolean): Version | undefined {
    const { annotations = {}, managedFields = [] } = metadata;
    this.pausedSince = annotations[PAUSED] ? Math.min(this.pausedSince, now) : Infinity;
    const restartBefore = Date.parse(annotations[RESTART_BEFORE] ?? "") || -Infinity;
    const isRequest = restartBefore > this.restartBefore;
    this.restartBefore = restartBefore;
    const stamp = Date.parse(managedFields.find(({ manager }) => manager === "user")?.time ?? "");
    if (isRequest || !isDeepStrictEqual(data, this.writes.at(-1)?.data))
      this.writes.push({
        data,
        resourceVersion: Number(metadata.resourceVersion),
        at: now,
        readAt: Infinity,
        toldAt: Infinity,
        wasTold: false,
        beginsBy: Infinity,
        seenUntil: -Infinity,
        stamp,
        isUndo,
      });
    this.#dateUntold(stamp);
    const value = valueIn(data);
    if (!isRequest && value === this.versions.at(-1)?.value) return undefined;
    this.versions.push({
      value,
      write: this.newest,
      isRequest,
      wereHealthy: new Set(),
      attempts: new Map(),
      passed: new Map(),
      failures: new Map(),
      told: new Map(),
      haltedAt: Infinity,
      endedAt: Infinity,
      isCancelled: false,
      isAmended: false,
      hasLateFiles: false,
      called: new Set(),
    });
    return this.current;
  }

  /** Writes that are read together share the newest time in `managedFields`, which says nothing of a removed key or an undo. */
  #dateUntold(stamp: number): void {
    const untold = this.writes.filter(({ toldAt }) => toldAt === Infinity);
    const keys = this.writes.slice(-untold.length - 1).map(({ data }) => Object.keys(data));
    const isKeyRemoved = keys.some((before, index) =>
      before.some((key) => keys[index + 1]?.includes(key) === false),
    );
    const { at } = this.newest;
    const writtenAt = Math.max(stamp, at - (at % SECOND));
    const isUndated = isKeyRemoved || untold.some(({ isUndo }) => isUndo);
    for (const write of untold) write.beginsBy = isUndated ? Infinity : writtenAt + SECOND;
  }

  takeRead(now: number): void {
    for (const write of this.writes) write.readAt = Math.min(write.readAt, now);
  }

  takePodList(now: number): void {
    this.#podsListedAt = now;
    for (const write of this.#awaitingList.splice(0)) write.beginsBy = Math.min(write.beginsBy, now);
  }

  takeStatus({ resourceVersion, state }: { resourceVersion: string; state: string }, now: number): void {
    const told = this.writeAt(Number(resourceVersion));
    for (const write of this.writes) {
      if (write.resourceVersion > told.resourceVersion || write.toldAt < Infinity) continue;
      write.toldAt = now;
      if (this.#podsListedAt >= told.readAt) write.beginsBy = Math.min(write.beginsBy, now);
      else this.#awaitingList.push(write);
    }
    this.lastEventAt = now;
    told.wasTold = true;
    told.seenUntil = Math.max(told.seenUntil, Math.min(told.readAt, now) - SECOND);
    const wasOpen = this.isPending || this.settled !== told;
    this.state = state;
    if (this.isPending) return;
    if (wasOpen) this.endedAt = now;
    this.settled = told;
    const version = this.versionAt(told.resourceVersion);
    version.endedAt = Math.min(version.endedAt, now);
    if (told === this.newest) this.touched.clear();
  }

  takeCancel(now: number): void {
    this.cancelled = this.newest;
    this.cancelledAt = now;
    this.current.isCancelled = true;
    for (const { failures } of this.versions) failures.clear();
  }
}

import type { parseRecord } from "../../../functions/config-watcher/api.ts";
import type { ObjectSpec } from "../schedule.ts";
import type { PodHistory } from "./pod-history.ts";

type ObjectRecord = NonNullable<ReturnType<typeof parseRecord>["record"]>;

/** The first try to replace one workload's Pods for one version. */
export interface Attempt {
  at: number;
  wasHealthy: boolean;
  /** No other object's restart could have made it. */
  isOwn: boolean;
}

/** One content of an object, from the edit that wrote it to the next. A request for a restart begins a version too. */
export interface Version {
  value: string;
  resourceVersion: number;
  editedAt: number;
  isRequest: boolean;
  /** When the record first held it, and when it had a cutoff too. Infinity until then. */
  recordedAt: number;
  cutoffAt: number;
  /** By workload. */
  attempts: Map<string, Attempt>;
  /** The workloads whose failure has been reported, and since when it stands. */
  failures: Map<string, number>;
  /** When each reason was last given in an Event, and `REASON WORKLOAD` for each workload that the Event named. */
  told: Map<string, number>;
  haltedAt: number;
  /** When a halt was first told after a Job had failed. */
  jobHaltedAt: number;
  isCancelled: boolean;
  hasLateFiles: boolean;
  /** The sound Pods that have been called to load it. */
  called: Set<PodHistory>;
}

/** What has been written to one object, and how much of that its record has taken in. */
export class ObjectHistory {
  readonly spec: ObjectSpec;
  readonly versions: Version[] = [];
  /** The versions that the record took for changes. */
  readonly changes: Version[] = [];
  /** For each bad value, the workloads in which a Pod that held it has been available. */
  readonly proofs = new Map<string, Set<string>>();
  pendingSince = Infinity;
  endedAt = -Infinity;
  pausedSince = Infinity;
  deletedAt = Infinity;
  restartBefore = -Infinity;
  lastEventAt = -Infinity;
  lastExplainedAt = -Infinity;
  record: ObjectRecord | undefined;

  constructor(spec: ObjectSpec) {
    this.spec = spec;
  }

  get name(): string {
    return this.spec.name;
  }

  get current(): Version {
    const version = this.versions.at(-1);
    if (!version) throw new Error(`${this.name} has not been created.`);
    return version;
  }

  get change(): Version | undefined {
    return this.changes.at(-1);
  }

  get isPending(): boolean {
    return this.pendingSince < Infinity;
  }

  get exists(): boolean {
    return this.deletedAt === Infinity;
  }

  edit(
    { value, resourceVersion, hasLateFiles }: Pick<Version, "value" | "resourceVersion" | "hasLateFiles">,
    restartBefore: number,
    now: number,
  ): void {
    const isRequest = restartBefore > this.restartBefore;
    if (value === this.versions.at(-1)?.value && !isRequest) return;
    this.restartBefore = restartBefore;
    this.versions.push({
      value,
      resourceVersion,
      editedAt: now,
      isRequest,
      recordedAt: Infinity,
      cutoffAt: Infinity,
      attempts: new Map(),
      failures: new Map(),
      told: new Map(),
      haltedAt: Infinity,
      jobHaltedAt: Infinity,
      isCancelled: false,
      hasLateFiles,
      called: new Set(),
    });
  }

  store(record: ObjectRecord, now: number): void {
    const { restart, lastChange } = record;
    const version = this.#versionAt(Number(record.resourceVersion));
    const before = this.record;
    this.record = record;
    if (version && version.recordedAt === Infinity) {
      const last = this.versions.findLast(({ recordedAt }) => recordedAt < Infinity);
      version.recordedAt = now;
      const news = this.versions.slice(
        last ? this.versions.indexOf(last) + 1 : 0,
        this.versions.indexOf(version) + 1,
      );
      if (before && (last?.value !== version.value || news.some(({ isRequest }) => isRequest)))
        this.changes.push(version);
    }
    if (this.isPending && !restart) this.endedAt = now;
    this.pendingSince = restart ? Math.min(this.pendingSince, now) : Infinity;
    const { change } = this;
    if (!change) return;
    if (restart?.changes.every(({ cutoff }) => cutoff) ?? true)
      change.cutoffAt = Math.min(change.cutoffAt, now);
    if (!restart && lastChange?.outcome === "RestartCancelled") {
      change.isCancelled = true;
      for (const each of this.changes) each.failures.clear();
    }
  }

  /** Whether that version was undone before the record took it in, and the content around it is the present one. */
  wentUnnoticed(resourceVersion: number): boolean {
    const version = this.#versionAt(resourceVersion);
    if (!version || version.recordedAt < Infinity) return false;
    const recorded = this.versions.filter(({ recordedAt }) => recordedAt < Infinity);
    const before = recorded.findLast((each) => each.resourceVersion < resourceVersion);
    const after = recorded.find((each) => each.resourceVersion > resourceVersion);
    return before?.value === this.current.value && after?.value === this.current.value;
  }

  #versionAt(resourceVersion: number): Version | undefined {
    return this.versions.findLast((each) => each.resourceVersion <= resourceVersion);
  }
}

import { parseRecord, RESTART_BEFORE } from "../../../functions/config-watcher/api.ts";
import type { StrategyChoice } from "../../../functions/config-watcher/model.ts";
import { SECOND } from "../../../functions/platform/duration.ts";
import type { Change, Pod, Resources } from "../cluster/api-server.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { appOf, isLive } from "../cluster/pods.ts";
import type { Schedule, WorkloadSpec } from "../schedule.ts";
import { PAUSED } from "../steps.ts";
import { faultOf, valueIn } from "../values.ts";
import type { JobHistory } from "./job-history.ts";
import { ObjectHistory } from "./object-history.ts";
import { PodHistory } from "./pod-history.ts";
import type { Report } from "./violation.ts";

/** A write can rest on a read that is this old: a few slow calls, and a short-lived cache. */
export const IN_FLIGHT = 3 * SECOND;

export interface WorkloadHistory {
  spec: WorkloadSpec;
  name: string;
  strategy: StrategyChoice;
  /** All that it has ever had. */
  pods: PodHistory[];
  /** When something other than the restarter last cost it a Ready Pod, or changed its spec. */
  shakenAt: number;
  attemptedAt: number;
  /** When the restarter last began on it with no restart under way there. */
  begunAt: number;
  mostDesired: number;
  hasLackedRoom: boolean;
}

export function leaseOf({ metadata }: Resources["leases"]): {
  role: string | undefined;
  text: string | undefined;
} {
  return {
    role: metadata.labels?.["k8spatterns.io/lease"],
    text: metadata.annotations?.["k8spatterns.io/record"],
  };
}

/** What has really happened in a run, for the checks to judge by. Of config-watcher it knows only the objects' records. */
export class Witness {
  readonly cluster: Cluster;
  readonly schedule: Schedule;
  readonly report: Report;
  readonly objects: ObjectHistory[];
  readonly workloads: WorkloadHistory[];
  readonly jobs: JobHistory[] = [];
  /** Of the whole install. */
  pausedSince = Infinity;
  /** The last step of the schedule, and the last death or failed call. */
  steppedAt = -Infinity;
  faultAt = -Infinity;
  readonly #pods = new Map<string, PodHistory>();

  constructor(cluster: Cluster, schedule: Schedule, report: Report) {
    this.cluster = cluster;
    this.schedule = schedule;
    this.report = report;
    this.objects = schedule.objects.map((spec) => new ObjectHistory(spec));
    this.workloads = schedule.workloads.map((spec) => ({
      spec,
      name: spec.name,
      strategy: spec.strategy ?? schedule.strategy ?? "evict",
      pods: [],
      shakenAt: -Infinity,
      attemptedAt: -Infinity,
      begunAt: -Infinity,
      mostDesired: 0,
      hasLackedRoom: false,
    }));
  }

  get now(): number {
    return this.cluster.clock.now();
  }

  /** Since when neither the schedule nor a fault has interfered. */
  get calmSince(): number {
    return Math.max(this.steppedAt, this.faultAt);
  }

  object(name: string | undefined): ObjectHistory | undefined {
    return this.objects.find((each) => each.name === name);
  }

  /** With itself, or none if it is not shared. */
  copiesOf(object: ObjectHistory): ObjectHistory[] {
    const { shared } = this.schedule;
    const copies = this.objects.filter(({ name }) => shared !== undefined && name.startsWith(shared));
    return copies.includes(object) ? copies : [];
  }

  workload(name: string): WorkloadHistory {
    const workload = this.workloads.find((each) => each.name === name);
    if (!workload) throw new Error(`The schedule has no workload ${name}.`);
    return workload;
  }

  pod({ metadata }: Pod): PodHistory | undefined {
    return this.#pods.get(metadata.uid);
  }

  /** The objects whose pending restart is for this Pod. */
  reasonsFor(pod: PodHistory): ObjectHistory[] {
    const lately = this.now - IN_FLIGHT;
    return this.objects.filter(
      ({ name, change, isPending, endedAt, deletedAt }) =>
        pod.reads.includes(name) &&
        pod.createdAt <= (change?.cutoffAt ?? -Infinity) &&
        (isPending || endedAt > lately) &&
        deletedAt > lately,
    );
  }

  /** A replacement that may never have been available, and whose content is superseded. It may go at once. */
  isSupersededAtStart(pod: PodHistory): boolean {
    return (
      pod.isLive &&
      !pod.isAvailable(this.now - IN_FLIGHT) &&
      this.reasonsFor(pod).some(({ pendingSince }) => pod.createdAt >= pendingSince)
    );
  }

  /** Its content may be blamed for a bad value beside it or a killed container, by a workload that has no Pod left to clear it with. */
  mayStayBlamed({ name, change, isPending }: ObjectHistory): boolean {
    if (!isPending || !change) return false;
    return this.workloads.some(
      (workload) =>
        this.cluster.desired(workload.name) === 0 &&
        workload.pods.some(
          (pod) =>
            (pod.hasReadBadValue || pod.wasKilled) &&
            pod.reads.includes(name) &&
            pod.leftAt >= change.recordedAt,
        ),
    );
  }

  pausedFor(object: ObjectHistory): number {
    return this.now - Math.min(object.pausedSince, this.pausedSince);
  }

  isHealthy({ name, pods }: WorkloadHistory): boolean {
    return (
      pods.every((pod) => !pod.isLive || pod.isSound(this.now)) &&
      this.readyIn(name) >= this.cluster.desired(name)
    );
  }

  readyIn(workload: string): number {
    return this.workload(workload).pods.filter(({ isReady }) => isReady).length;
  }

  hasBudget({ name }: WorkloadHistory): boolean {
    return this.cluster.server.get("poddisruptionbudgets", name) !== undefined;
  }

  /** Notes what time alone has made true: a bad value that a Pod has been available on, and a failure that has ended. */
  review({ name, pods }: WorkloadHistory): void {
    for (const pod of pods) {
      if (!pod.hasReadBadValue && pod.readings.every(({ value }) => !faultOf(value))) continue;
      if (!pod.isAvailable(this.now)) continue;
      for (const { object: objectName, value } of pod.readings) {
        const object = this.object(objectName);
        if (!object || !faultOf(value)) continue;
        object.proofs.set(value, (object.proofs.get(value) ?? new Set<string>()).add(name));
        const { change } = object;
        if (change?.value !== value || !change.failures.has(name)) continue;
        const isFailing = pods.some(
          (each) => each.createdAt > change.cutoffAt && each.failingFor(this.now) >= 0,
        );
        if (!isFailing) change.failures.delete(name);
      }
    }
  }

  take(change: Change): void {
    const { now } = this;
    if (change.plural === "pods") this.#takePod(change.object, change);
    else if (change.plural === "configmaps") {
      const { metadata, data } = change.object;
      const object = this.object(metadata.name);
      if (!object) return;
      if (change.type === "DELETED") object.deletedAt = now;
      const written = {
        value: valueIn(data),
        resourceVersion: Number(metadata.resourceVersion),
        hasLateFiles: (this.cluster.cacheLag.get(object.name) ?? 0) > now,
      };
      object.edit(written, Date.parse(metadata.annotations?.[RESTART_BEFORE] ?? "") || -Infinity, now);
      object.pausedSince = metadata.annotations?.[PAUSED] ? Math.min(object.pausedSince, now) : Infinity;
    } else if (change.plural === "leases") {
      const { role, text } = leaseOf(change.object);
      const record = role === "record" ? parseRecord(text).record : undefined;
      if (record) this.object(record.object.name)?.store(record, now);
    } else if (change.plural === "jobs") this.#takeJob(change.object);
    else if (change.by === "user" && change.plural !== "cronjobs") {
      const workload = this.workload(appOf(change.object));
      workload.shakenAt = now;
      workload.mostDesired = Math.max(workload.mostDesired, this.cluster.desired(workload.name));
    }
  }

  takeReload(pod: Pod, outcome: "accepted" | "refused"): void {
    const history = this.pod(pod);
    if (!history) return;
    this.review(this.workload(appOf(pod)));
    history.hasReadBadValue ||= outcome === "refused";
    history.reload(this.cluster.workers.get(pod.metadata.uid)?.readings ?? [], this.now);
  }

  #takeJob({ metadata: { name }, status }: Resources["jobs"]): void {
    const job = this.jobs.find((each) => each.name === name);
    if (job) Object.assign(job, { endedAt: this.now, hasFailed: status?.conditions?.[0]?.type === "Failed" });
    else this.jobs.push({ name, createdAt: this.now, endedAt: Infinity, hasFailed: false, readings: [] });
  }

  #takePod(pod: Pod, { type, by }: Change): void {
    const { now } = this;
    const workload = this.workload(appOf(pod));
    let history = this.pod(pod);
    if (!history) {
      history = new PodHistory(pod, workload.spec, now);
      this.#pods.set(pod.metadata.uid, history);
      workload.pods.push(history);
    }
    if (!history.isLive) return;
    const wasReady = history.isReady;
    this.review(workload);
    if (type === "DELETED" || !isLive(pod)) {
      history.leftAvailable = history.isAvailable(now - IN_FLIGHT);
      history.leftAt = now;
    } else history.update(pod, this.cluster.workers.get(pod.metadata.uid)?.readings ?? [], now);
    this.review(workload);
    if (wasReady && !history.isReady && by !== "restarter") workload.shakenAt = now;
    workload.hasLackedRoom ||= pod.status?.conditions?.[0]?.reason === "Unschedulable";
  }
}

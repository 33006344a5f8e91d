import { SECOND } from "../../../functions/platform/duration.ts";
import { FakeClock } from "../clock.ts";
import { Random } from "../random.ts";
import type { WorkloadSpec } from "../schedule.ts";
import { type Actor, ApiServer, type Change, type Pod, type Resources } from "./api-server.ts";
import { NODES, syncDaemonSet } from "./daemon-set.ts";
import { syncDeployment } from "./deployment.ts";
import { syncBudget } from "./disruption.ts";
import { PodWorker } from "./kubelet.ts";
import { budgetOf, pluralOf, workloadOf, type WorkloadPlural } from "./manifests.ts";
import { appOf, isLive, podsOf, readySince } from "./pods.ts";
import { schedulePods } from "./scheduler.ts";
import { syncStatefulSet } from "./stateful-set.ts";

/** How long a controller takes to react. */
const LAG = 15;

export interface KubernetesEvent {
  type: string;
  reason: string;
  message: string;
  involvedObject: { kind: string; name: string };
}

/** What the API server's objects do not show. */
export interface Observer {
  onEvent?(event: KubernetesEvent): void;
  /** Told first. `isGranted` is false for a dry run, and for one that a budget refuses. */
  onEviction?(pod: Pod, isGranted: boolean, by: Actor): void;
  /** An instance has died, or a call has been made to fail. */
  onFault?(what: string): void;
}

/** An API server, with the controllers, the scheduler and the kubelets that act on it. */
export class Cluster {
  readonly clock = new FakeClock();
  readonly server: ApiServer;
  readonly observers: Observer[] = [];
  /** By the UID of the Pod. */
  readonly workers = new Map<string, PodWorker>();
  isHurried = false;
  #room = Infinity;
  readonly #workloads = new Map<string, WorkloadSpec>();
  readonly #due = new Set<string>();
  readonly #alarms = new Map<string, number>();

  constructor(seed: number) {
    this.server = new ApiServer(this.clock, new Random(-seed));
    this.server.listeners.add((change) => this.#react(change));
  }

  get hasRoom(): boolean {
    return this.#room === Infinity;
  }

  setRoom(free = Infinity): void {
    this.#room = this.server.list("pods").filter(({ spec }) => spec?.nodeName).length + free;
    schedulePods(this.server, this.#room);
  }

  deploy(workload: WorkloadSpec): void {
    this.#workloads.set(workload.name, workload);
    this.server.create(pluralOf(workload), workloadOf(workload), "user");
    if (workload.budget)
      this.server.create("poddisruptionbudgets", budgetOf(workload.name, workload.budget), "user");
  }

  workload(app: string): Resources[WorkloadPlural] | undefined {
    const spec = this.#workloads.get(app);
    return spec && this.server.get(pluralOf(spec), app);
  }

  desired(app: string): number {
    const { metadata, spec = {} } = this.workload(app) ?? {};
    return "replicas" in spec ? Number(spec.replicas) : Number(metadata?.annotations?.[NODES] ?? 0);
  }

  #react({ plural, type, object }: Change): void {
    if (plural === "leases" || plural === "configmaps") return;
    const app = appOf(object);
    this.#syncSoon(app);
    const workload = this.#workloads.get(app);
    if (plural !== "pods" || !workload) return;
    const { uid } = object.metadata;
    if (type === "DELETED") this.workers.delete(uid);
    else if (!isLive(object)) this.workers.get(uid)?.stop();
    else if (object.spec?.nodeName && !this.workers.has(uid))
      this.workers.set(uid, new PodWorker(this.server, object, workload, this.isHurried));
    if (type !== "MODIFIED") this.clock.later(LAG, () => schedulePods(this.server, this.#room));
  }

  #syncSoon(app: string): void {
    if (this.#due.has(app)) return;
    this.#due.add(app);
    this.clock.later(LAG, () => {
      this.#due.delete(app);
      this.#sync(app);
    });
  }

  #sync(app: string): void {
    const { server, clock } = this;
    const pods = podsOf(server, app);
    const deployment = server.get("deployments", app);
    const statefulSet = server.get("statefulsets", app);
    const daemonSet = server.get("daemonsets", app);
    const deadline = deployment && syncDeployment(server, deployment, pods);
    if (statefulSet) syncStatefulSet(server, statefulSet, pods);
    if (daemonSet) syncDaemonSet(server, daemonSet, pods);
    if (!this.workload(app)) this.#collectGarbage(app, pods);
    syncBudget(server, app);

    const minReady = (this.#workloads.get(app)?.minReadySeconds ?? 0) * SECOND;
    const availableAt = minReady ? pods.map((pod) => (readySince(pod) ?? Infinity) + minReady) : [];
    const next = Math.min(...[deadline ?? Infinity, ...availableAt].filter((at) => at > clock.now()));
    const alarm = this.#alarms.get(app) ?? 0;
    if (next === Infinity || (alarm > clock.now() && alarm <= next)) return;
    this.#alarms.set(app, next);
    clock.later(next - clock.now(), () => this.#syncSoon(app));
  }

  /** All of a deleted workload's owners are gone with it. A Pod that has lost its references stays. */
  #collectGarbage(app: string, pods: Pod[]): void {
    for (const set of this.server.list("replicasets"))
      if (appOf(set) === app) this.server.delete("replicasets", set.metadata.name);
    for (const { metadata } of pods)
      if (metadata.ownerReferences?.length) this.server.delete("pods", metadata.name);
  }
}

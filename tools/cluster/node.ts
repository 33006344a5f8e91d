import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { V1Binding, V1Pod } from "@kubernetes/client-node";
import pRetry from "p-retry";
import { parseDuration, SECOND } from "../../functions/platform/duration.ts";
import { messageOf } from "../../functions/platform/error-message.ts";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { failedWith } from "../../functions/platform/kubernetes/errors.ts";
import { follow } from "../../functions/platform/kubernetes/follow.ts";
import { nodes } from "../../functions/platform/kubernetes/nodes.ts";
import { addresser, pods, type Stored } from "../../functions/platform/kubernetes/resources.ts";
import type { Labels } from "../../functions/platform/kubernetes/selector.ts";
import { hashed, HELD_CONFIG, readConfig } from "./held-config.ts";
import { setPodState, setPodWaiting } from "./pod-status.ts";

export { hashed, heldConfig } from "./held-config.ts";
export { type PodState, setPodState } from "./pod-status.ts";

export interface StandInNode {
  stop(): Promise<void>;
}

type Pod = Stored<V1Pod>;
type Work = (kubernetes: Kubernetes, pod: Pod, signal: AbortSignal) => Promise<void>;

/** Chooses a Pod's node, and waits until there is one. */
export type Scheduler = (pod: Pod, signal: AbortSignal) => Promise<string>;

const PREFIX = "stand-in.k8spatterns.io/";
const NODES = ["node-1", "node-2", "node-3"];
const CRASH_LATER = 2 * SECOND;

/**
 * Stands in for the scheduler and the kubelets: binds Pods, gives them their configuration, sets their
 * status and finishes their deletion. No container runs.
 *
 * A held value `crash` keeps a Pod from becoming Ready, and `crash-later` fails it 2 s after it has. The
 * Pod annotations `start-delay`, `stop-delay` and `ignore`, under `stand-in.k8spatterns.io/`, do the rest.
 *
 * It registers three Nodes and spreads Pods over them. With a `scheduler`, the caller brings its own Nodes.
 */
export async function startNode(kubernetes: Kubernetes, scheduler?: Scheduler): Promise<StandInNode> {
  if (!scheduler) await Promise.all(NODES.map((name) => registerNode(kubernetes, name)));
  const start: Work = (lane, pod, signal) => run(lane, pod, signal, scheduler ?? spread);
  // Two queues, so that a thousand starting Pods do not hold up one that is ending.
  const starts = kubernetes.lane(16);
  const stops = kubernetes.lane(16);
  const tasks = new Map<string, { work: Work; abort: AbortController; done: Promise<void> }>();

  function forget(uid: string): void {
    tasks.get(uid)?.abort.abort();
    tasks.delete(uid);
  }

  function assign(pod: Pod, work: Work, lane: Kubernetes): void {
    const { uid, namespace, name } = pod.metadata;
    if (tasks.get(uid)?.work === work) return;
    forget(uid);
    const abort = new AbortController();
    const done = work(lane, pod, abort.signal).catch((error: unknown) => {
      if (abort.signal.aborted || isGone(error)) return;
      console.error(`The stand-in node gave up on Pod ${namespace}/${name}: ${messageOf(error)}`);
    });
    tasks.set(uid, { work, abort, done });
  }

  function notice(pod: Pod): void {
    if (pod.metadata.annotations?.[`${PREFIX}ignore`] === "true") forget(pod.metadata.uid);
    else if (pod.metadata.deletionTimestamp) assign(pod, finishDeletion, stops);
    else if (pod.status?.phase === "Pending" && !pod.spec?.schedulingGates?.length)
      assign(pod, start, starts);
  }

  const follower = await follow(kubernetes, pods(), {
    onList(items) {
      const present = new Set(items.map((pod) => pod.metadata.uid));
      for (const uid of tasks.keys()) if (!present.has(uid)) forget(uid);
      items.forEach(notice);
    },
    onEvent: ({ type, object }) => (type === "DELETED" ? forget(object.metadata.uid) : notice(object)),
  });

  return {
    async stop() {
      await follower.stop();
      const unfinished = [...tasks.values()].map(({ done }) => done);
      for (const uid of tasks.keys()) forget(uid);
      await Promise.all(unfinished);
    },
  };
}

export async function registerNode(kubernetes: Kubernetes, name: string, more: Labels = {}): Promise<void> {
  const labels = { "kubernetes.io/hostname": name, "kubernetes.io/os": "linux", ...more };
  await kubernetes.apply(
    nodes(undefined, name),
    { apiVersion: "v1", kind: "Node", metadata: { name, labels } },
    "stand-in-node",
  );
  await setNodeState(kubernetes, name, { ready: true, bootID: randomUUID() });
}

/** Without `bootID`, the Node keeps the one that it has. */
export async function setNodeState(
  kubernetes: Kubernetes,
  name: string,
  { ready, bootID }: { ready: boolean; bootID?: string | undefined },
): Promise<void> {
  const conditions = [{ type: "Ready", status: ready ? "True" : "Unknown", reason: "StandIn" }];
  const status = { conditions, nodeInfo: { bootID } };
  await kubernetes.patch({ ...nodes(undefined, name), subresource: "status" }, { status });
}

const spread: Scheduler = ({ metadata: { uid } }) =>
  Promise.resolve(NODES[Number.parseInt(uid.slice(0, 8), 16) % NODES.length] ?? "");

async function run(
  kubernetes: Kubernetes,
  pod: Pod,
  signal: AbortSignal,
  scheduler: Scheduler,
): Promise<void> {
  const startDelay = delayOf(pod, "start-delay");
  if (!pod.spec?.nodeName) await persist(signal, () => bind(kubernetes, pod, () => scheduler(pod, signal)));
  const held = await waitForConfig(kubernetes, pod, signal);
  const holds = (word: string): boolean => {
    const values = Object.values(held);
    return values.includes(word) || values.includes(hashed(word));
  };
  const annotations = { [HELD_CONFIG]: JSON.stringify(held) };

  // The configuration is read before the delay, as by an app that is slow to pass its readiness probe.
  if (startDelay > 0) {
    pod = await persist(signal, () => setPodState(kubernetes, pod, "unready", annotations));
    await sleep(startDelay, undefined, { signal });
  }
  const state = holds("crash") ? "crashing" : "ready";
  pod = await persist(signal, () => setPodState(kubernetes, pod, state, annotations));
  if (state === "ready" && holds("crash-later")) {
    await sleep(CRASH_LATER, undefined, { signal });
    await persist(signal, () => setPodState(kubernetes, pod, "crashing"));
  }
}

async function bind(kubernetes: Kubernetes, pod: Pod, choose: () => Promise<string>): Promise<void> {
  const { namespace, name, uid } = pod.metadata;
  // A DaemonSet names its Pod's node in an affinity.
  const affinity = pod.spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  const wanted = affinity?.nodeSelectorTerms[0]?.matchFields?.[0]?.values?.[0];
  const node = wanted ?? (await choose());
  const address = { ...addresser<V1Binding>("v1", "pods")(namespace, name), subresource: "binding" };
  try {
    await kubernetes.create(address, { metadata: { name, uid }, target: { kind: "Node", name: node } });
  } catch (error) {
    // An earlier attempt worked, and its answer was lost.
    if (!failedWith(error, "conflict") || !error.detail.includes("already assigned")) throw error;
  }
}

async function waitForConfig(
  kubernetes: Kubernetes,
  pod: Pod,
  signal: AbortSignal,
): Promise<Record<string, string>> {
  const { metadata, spec = { containers: [] } } = pod;
  let reported: string | undefined;
  for (;;) {
    const config = await persist(signal, () => readConfig(kubernetes, metadata.namespace, spec));
    if (config.ok) return config.value;
    if (config.problem !== reported)
      await persist(signal, () => setPodWaiting(kubernetes, pod, config.problem));
    reported = config.problem;
    await sleep(300, undefined, { signal });
  }
}

async function finishDeletion(kubernetes: Kubernetes, pod: Pod, signal: AbortSignal): Promise<void> {
  const { namespace, name, uid, deletionGracePeriodSeconds = 0 } = pod.metadata;
  // With no grace period left, only finalizers keep it, and those are not a kubelet's to remove.
  if (deletionGracePeriodSeconds === 0) return;
  await sleep(delayOf(pod, "stop-delay"), undefined, { signal });
  await persist(signal, () =>
    kubernetes.delete(pods(namespace, name), { gracePeriodSeconds: 0, preconditions: { uid } }),
  );
}

function delayOf(pod: Pod, name: string): number {
  const delay = parseDuration(pod.metadata.annotations?.[PREFIX + name] ?? "0");
  if (!delay.ok) throw new Error(`${PREFIX}${name}: ${delay.problem}`);
  return delay.value;
}

/** Outlasts a restart of the API server. */
function persist<T>(signal: AbortSignal, call: () => Promise<T>): Promise<T> {
  return pRetry(call, {
    retries: Infinity,
    minTimeout: 100,
    maxTimeout: SECOND,
    signal,
    shouldRetry: ({ error }) => failedWith(error, "transient"),
  });
}

/** The Pod or its namespace is going, or its name now belongs to another Pod. */
function isGone(error: unknown): boolean {
  if (failedWith(error, "notFound", "conflict")) return true;
  return failedWith(error, "rejected") && /metadata\.uid|being terminated/.test(error.detail);
}

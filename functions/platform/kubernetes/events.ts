import { hostname } from "node:os";
import { shortHash } from "../hash.ts";
import { printable, truncate } from "../printable.ts";
import type { Kubernetes } from "./client.ts";
import { failedWith } from "./errors.ts";
import { addresser } from "./resources.ts";

export interface Regarding {
  apiVersion: string;
  kind: string;
  namespace?: string | undefined;
  name: string;
  uid?: string | undefined;
}

export interface KubernetesEvent {
  controller: string;
  regarding: Regarding;
  type: "Normal" | "Warning";
  reason: string;
  note: string;
  /** Facts for programs. Events that differ in them are not repeats of each other. */
  annotations?: Record<string, string> | undefined;
}

/** Both APIs serve the same objects, and name three fields differently. */
const CORE = {
  apiVersion: "v1",
  controller: "reportingComponent",
  regarding: "involvedObject",
  note: "message",
};
const EVENTS_K8S_IO = {
  apiVersion: "events.k8s.io/v1",
  controller: "reportingController",
  regarding: "regarding",
  note: "note",
};
type EventApi = typeof CORE;

/** By namespace, since each has its own Role. One that is not known yet starts with what worked last. */
const permitted = new Map<string, EventApi>();
let lastPermitted = CORE;
let firstWrite: Promise<unknown> | undefined;

/**
 * Writes an Event, or counts a repeat on the Event that says the same. A namespace's `admin` can grant only
 * core Events, and older Roles grant only events.k8s.io, so it uses whichever is permitted.
 */
export async function writeEvent(kubernetes: Kubernetes, event: KubernetesEvent): Promise<void> {
  // The first goes alone, or every Event of a burst would be refused before one had found the way.
  if (firstWrite) return firstWrite.then(() => writeAsPermitted(kubernetes, event));
  const write = writeAsPermitted(kubernetes, event);
  firstWrite = write.catch(() => {});
  return write;
}

async function writeAsPermitted(kubernetes: Kubernetes, event: KubernetesEvent): Promise<void> {
  // Events about a cluster-scoped object are accepted only here, or in kube-system.
  const namespace = event.regarding.namespace ?? "default";
  let api = permitted.get(namespace) ?? lastPermitted;
  try {
    await writeThrough(api, kubernetes, namespace, event);
  } catch (error) {
    if (!failedWith(error, "forbidden")) throw error;
    api = api === CORE ? EVENTS_K8S_IO : CORE;
    await writeThrough(api, kubernetes, namespace, event);
  }
  permitted.set(namespace, (lastPermitted = api));
}

async function writeThrough(
  api: EventApi,
  kubernetes: Kubernetes,
  namespace: string,
  event: KubernetesEvent,
): Promise<void> {
  const { regarding, type, reason, controller, annotations } = event;
  const events = addresser<{ metadata: object; series?: { count: number } }>(api.apiVersion, "events");
  const note = truncate(printable(event.note), 1024);
  const name = nameOf({ ...event, note });
  // The API wants microseconds.
  const now = new Date().toISOString().replace("Z", "000Z");
  const body = {
    metadata: { name, annotations },
    eventTime: now,
    reportingInstance: hostname().slice(0, 128),
    action: "Reconcile",
    type,
    reason,
    [api.controller]: controller,
    [api.regarding]: regarding,
    [api.note]: note,
  };
  try {
    await kubernetes.create(events(namespace), body);
  } catch (error) {
    if (!failedWith(error, "conflict")) throw error;
    const address = events(namespace, name);
    const earlier = await kubernetes.get(address);
    await kubernetes.patch(address, {
      series: { count: (earlier?.series?.count ?? 1) + 1, lastObservedTime: now },
    });
  }
}

/** Derived from the content, so that instances which share no memory still aggregate. */
function nameOf({ regarding, reason, note, annotations = {} }: KubernetesEvent): string {
  const stem = regarding.name.slice(0, 200).replace(/[^a-z0-9]+$/, "");
  const facts = Object.entries(annotations).sort(([a], [b]) => (a < b ? -1 : 1));
  return `${stem}.${shortHash(JSON.stringify([regarding.kind, regarding.uid, reason, note, ...facts]), 16)}`;
}

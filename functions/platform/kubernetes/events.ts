import { hostname } from "node:os";
import { shortHash } from "../hash.ts";
import { printable, truncate } from "../printable.ts";
import type { Kubernetes } from "./client.ts";
import { failedWith } from "./errors.ts";
import { events } from "./resources.ts";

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
}

/**
 * Writes an Event, or counts a repeat on the Event that says the same. The name is derived from
 * the content, so that instances which share no memory still aggregate.
 */
export async function writeEvent(kubernetes: Kubernetes, event: KubernetesEvent): Promise<void> {
  const { regarding, type, reason, controller } = event;
  const note = truncate(printable(event.note), 1024);
  const stem = regarding.name.slice(0, 200).replace(/[^a-z0-9]+$/, "");
  const name = `${stem}.${shortHash(JSON.stringify([regarding.kind, regarding.uid, reason, note]), 16)}`;
  // Events about a cluster-scoped object are accepted only here, or in kube-system.
  const namespace = regarding.namespace ?? "default";
  // The API wants microseconds.
  const now = new Date().toISOString().replace("Z", "000Z");
  try {
    await kubernetes.create(events(namespace), {
      metadata: { name },
      eventTime: now,
      reportingController: controller,
      reportingInstance: hostname().slice(0, 128),
      action: "Reconcile",
      regarding,
      type,
      reason,
      note,
    });
  } catch (error) {
    if (!failedWith(error, "conflict")) throw error;
    const address = events(namespace, name);
    const earlier = await kubernetes.get(address);
    await kubernetes.patch(address, {
      series: { count: (earlier?.series?.count ?? 1) + 1, lastObservedTime: now },
    });
  }
}

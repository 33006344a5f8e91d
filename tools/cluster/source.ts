import { setTimeout as sleep } from "node:timers/promises";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import {
  type Address,
  type Metadata,
  ofKind,
  type Stored,
} from "../../functions/platform/kubernetes/resources.ts";
import { follow } from "./follow.ts";
import { postTo } from "./post.ts";
import { pingRequest, type SourceAction, type SourceMode, sourceRequest } from "./source-request.ts";

export { type SourceAction, type SourceMode, sourceRequest } from "./source-request.ts";

export interface SourceOptions {
  sink: string;
  namespaces: string[] | "*";
  /** `ConfigMap` if unset. */
  kind?: "ConfigMap" | "Secret" | undefined;
  /** As in the manifests if unset: `Resource` for ConfigMaps, `Reference` for Secrets. */
  mode?: SourceMode | undefined;
  labelSelector?: string | undefined;
  /** Told of each event, once it has been accepted or dropped. */
  onDelivery?: ((delivery: Delivery) => void) | undefined;
}

export interface Delivery {
  action: SourceAction;
  kind: string;
  namespace: string | undefined;
  name: string;
  /** Of the last attempt, and 0 if no answer came. */
  status: number;
  attempts: number;
  dropped: boolean;
}

export interface Source {
  /** Events accepted, attempts beyond an event's first, and events given up on. */
  stats: { sent: number; retried: number; dropped: number };
  /** Resolves once the changes made before the call have been sent or dropped. */
  idle(): Promise<void>;
  stop(): Promise<void>;
}

/** 0 stands for a network error. Knative's adapter does not retry 500, and ignores `Retry-After`. */
const RETRIED = new Set([0, 404, 413, 425, 429, 502, 503, 504]);
const PAUSES = [100, 200, 400, 800, 1600];

/**
 * Stands in for an ApiServerSource, faults included: it sends one event at a time with no timeout, drops
 * an event after five retries, and sends nothing for what happened while it was not watching.
 */
export async function startSource(kubernetes: Kubernetes, options: SourceOptions): Promise<Source> {
  const { namespaces, labelSelector, kind = "ConfigMap" } = options;
  const { mode = kind === "Secret" ? "Reference" : "Resource" } = options;
  const sink = new URL(options.sink);
  const stats = { sent: 0, retried: 0, dropped: 0 };
  const stopping = new AbortController();
  const { signal } = stopping;
  let queue = Promise.resolve();

  async function deliver(action: SourceAction, object: Stored): Promise<void> {
    if (signal.aborted) return;
    const request = sourceRequest(action, { ...object, kind }, mode);
    const attempt = (): Promise<number> => postTo(sink, request, { signal }).catch(() => 0);
    let status = await attempt();
    let attempts = 1;
    for (const pause of PAUSES) {
      if (!RETRIED.has(status)) break;
      await sleep(pause, undefined, { signal }).catch(() => {});
      if (signal.aborted) return;
      stats.retried++;
      attempts++;
      status = await attempt();
    }
    const dropped = status < 200 || status >= 300;
    stats[dropped ? "dropped" : "sent"]++;
    const { namespace, name } = object.metadata;
    options.onDelivery?.({ action, kind, namespace, name, status, attempts, dropped });
  }

  const watches: Watch[] = [];
  async function stop(): Promise<void> {
    stopping.abort();
    await Promise.all(watches.map((each) => each.stop()));
    await queue;
  }

  try {
    for (const namespace of namespaces === "*" ? [undefined] : namespaces) {
      const watch = await watchChanges(
        kubernetes,
        ofKind("v1", kind)(namespace),
        labelSelector,
        (action, object) => {
          queue = queue.then(() => deliver(action, object));
        },
      );
      watches.push(watch);
    }
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    stats,
    async idle() {
      await Promise.all(watches.map((each) => each.catchUp(signal)));
      await queue;
    },
    stop,
  };
}

/** What a PingSource sends. Fails if the sink does not answer. */
export async function sendPing(sink: string): Promise<{ status: number }> {
  return { status: await postTo(new URL(sink), pingRequest()) };
}

interface Watch {
  /** Resolves once the watch has reported the objects as they stand now. */
  catchUp(signal: AbortSignal): Promise<void>;
  stop(): Promise<void>;
}

async function watchChanges(
  kubernetes: Kubernetes,
  address: Address,
  labelSelector: string | undefined,
  onChange: (action: SourceAction, object: Stored) => void,
): Promise<Watch> {
  const listing = { labelSelector, metadataOnly: true };
  const known = new Set<string>();
  let newest = 0;
  function note({ uid, resourceVersion }: Metadata): void {
    known.add(uid);
    newest = Math.max(newest, Number(resourceVersion));
  }

  const follower = await follow(kubernetes, address, {
    ...listing,
    onList(items) {
      known.clear();
      for (const { metadata } of items) note(metadata);
    },
    onEvent({ type, object }) {
      note(object.metadata);
      if (type === "DELETED") known.delete(object.metadata.uid);
      onChange(type === "ADDED" ? "add" : type === "DELETED" ? "delete" : "update", object);
    },
  });

  return {
    async catchUp(signal) {
      const deleted = new Set(known);
      let target = 0;
      for (const { metadata } of await kubernetes.list(address, listing)) {
        deleted.delete(metadata.uid);
        target = Math.max(target, Number(metadata.resourceVersion));
      }
      const behind = (): boolean => newest < target || [...deleted].some((uid) => known.has(uid));
      while (behind() && !signal.aborted) await sleep(10);
    },
    stop: () => follower.stop(),
  };
}

import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import type { Feed } from "../../functions/platform/source/requests.ts";
import { FEEDS } from "../../cli/feeds.ts";
import { goJson, type SourceMode } from "./source-request.ts";
import * as builtIn from "../../functions/platform/source/source.ts";

export { type Delivery, sendPing } from "../../functions/platform/source/source.ts";
export { type SourceAction, type SourceMode, sourceRequest } from "./source-request.ts";

export interface SourceOptions extends Omit<builtIn.SourceOptions, keyof Feed> {
  /** `ConfigMap` if unset. */
  kind?: keyof typeof FEEDS | undefined;
  /** As in the manifests if unset. */
  mode?: SourceMode | undefined;
}

export interface Source extends builtIn.Source {
  /** Replaces the adapter, as Knative does. Both send what changes while they overlap, and the old one drops its queues. */
  setNamespaces(namespaces: string[] | "*", whileOverlapping?: () => Promise<unknown>): Promise<void>;
}

/** Stands in for an ApiServerSource: the built-in source, with its JSON escaped as Go does it. */
export async function startSource(
  kubernetes: Kubernetes,
  { kind = "ConfigMap", mode = FEEDS[kind].mode, ...options }: SourceOptions,
): Promise<Source> {
  const feed = { ...options, type: FEEDS[kind].type, mode, serialize: goJson };
  let adapter = await builtIn.startSource(kubernetes, feed);
  return {
    get stats() {
      return adapter.stats;
    },
    idle: () => adapter.idle(),
    stop: () => adapter.stop(),
    async setNamespaces(namespaces, whileOverlapping) {
      const old = adapter;
      adapter = await builtIn.startSource(kubernetes, { ...feed, namespaces });
      try {
        await whileOverlapping?.();
      } finally {
        await old.stop();
      }
    },
  };
}

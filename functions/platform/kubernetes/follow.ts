import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE, SECOND } from "../duration.ts";
import { messageOf } from "../error-message.ts";
import type { Kubernetes, WatchEvent } from "./client.ts";
import { failedWith } from "./errors.ts";
import type { Address, Stored } from "./resources.ts";

const SHORTEST_PAUSE = 50;
const LONGEST_PAUSE = 5 * SECOND;

export interface WatchingOptions<T> {
  labelSelector?: string | undefined;
  signal: AbortSignal;
  /** Gives the version to watch from: at first, and whenever the API server no longer has the history to resume. */
  list: () => Promise<string>;
  /** The watch is not read until this resolves. */
  onEvent: (event: WatchEvent<T>) => void | Promise<void>;
  /** Told of each failure, but not of a short break. Writes to stderr if unset. */
  onProblem?: ((problem: string) => void) | undefined;
}

/** Watches until `signal` aborts, resuming after any break. It never fails. */
export async function keepWatching<T>(
  kubernetes: Kubernetes,
  address: Address<T>,
  { labelSelector, signal, list, onEvent, onProblem = console.error }: WatchingOptions<T>,
  resourceVersion?: string,
): Promise<void> {
  let pause = SHORTEST_PAUSE;
  while (!signal.aborted) {
    const startedAt = Date.now();
    try {
      resourceVersion ??= await list();
      for await (const event of kubernetes.watch(address, { resourceVersion, labelSelector, signal })) {
        if (event.type !== "BOOKMARK") await onEvent(event);
        resourceVersion = event.object.metadata.resourceVersion;
        pause = SHORTEST_PAUSE;
      }
      pause = SHORTEST_PAUSE;
    } catch (error) {
      if (signal.aborted) return;
      pause = Date.now() - startedAt > MINUTE ? SHORTEST_PAUSE : Math.min(2 * pause, LONGEST_PAUSE);
      // After etcd is restored from a backup, the version lies in its future.
      if (failedWith(error, "expired") || /Too large resource version/.test(messageOf(error)))
        resourceVersion = undefined;
      else if (!failedWith(error, "transient") || pause === LONGEST_PAUSE)
        onProblem(`Cannot follow ${address.plural}, and will try again: ${messageOf(error)}`);
    }
    await sleep(pause, undefined, { signal }).catch(() => {});
  }
}

export interface FollowOptions<T> extends Pick<WatchingOptions<T>, "labelSelector" | "onProblem"> {
  /** Applies to lists. Events always hold whole objects. */
  metadataOnly?: boolean;
  /** Called first, and again whenever the API server no longer has the history to resume from. */
  onList: (items: Stored<T>[]) => void;
  onEvent: (event: WatchEvent<T>) => void;
}

export interface Follower {
  stop(): Promise<void>;
}

/** Lists, then watches until stopped, resuming after any break. Only the first list can fail. */
export async function follow<T>(
  kubernetes: Kubernetes,
  address: Address<T>,
  { metadataOnly = false, onList, ...options }: FollowOptions<T>,
): Promise<Follower> {
  const stopping = new AbortController();
  const { signal } = stopping;
  const { labelSelector } = options;

  async function list(): Promise<string> {
    const items: Stored<T>[] = [];
    let version = "";
    for await (const page of kubernetes.until(signal).pages(address, { labelSelector, metadataOnly })) {
      items.push(...page.items);
      version = page.resourceVersion;
    }
    onList(items);
    return version;
  }

  const watching = keepWatching(kubernetes, address, { ...options, signal, list }, await list());
  return {
    async stop() {
      stopping.abort();
      await watching;
    },
  };
}

import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../duration.ts";
import { messageOf } from "../error-message.ts";
import type { Kubernetes, WatchEvent } from "./client.ts";
import { failedWith } from "./errors.ts";
import type { Address, Stored } from "./resources.ts";

export interface FollowOptions<T> {
  labelSelector?: string | undefined;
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
  { labelSelector, metadataOnly = false, onList, onEvent }: FollowOptions<T>,
): Promise<Follower> {
  const stopping = new AbortController();
  const { signal } = stopping;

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

  async function watchFrom(resourceVersion: string | undefined): Promise<void> {
    while (!signal.aborted) {
      let pause = 50;
      try {
        resourceVersion ??= await list();
        for await (const event of kubernetes.watch(address, { resourceVersion, labelSelector, signal })) {
          resourceVersion = event.object.metadata.resourceVersion;
          if (event.type !== "BOOKMARK") onEvent(event);
        }
      } catch (error) {
        if (failedWith(error, "expired")) resourceVersion = undefined;
        else if (failedWith(error, "transient")) pause = 100;
        else {
          console.error(`Cannot follow ${address.plural}, and will try again: ${messageOf(error)}`);
          pause = 2 * SECOND;
        }
      }
      await sleep(pause, undefined, { signal }).catch(() => {});
    }
  }

  const watching = watchFrom(await list());
  return {
    async stop() {
      stopping.abort();
      await watching;
    },
  };
}

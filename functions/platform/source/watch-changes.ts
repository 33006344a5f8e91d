import { setTimeout as sleep } from "node:timers/promises";
import type { Kubernetes } from "../kubernetes/client.ts";
import { follow } from "../kubernetes/follow.ts";
import type { Address, Metadata, Stored } from "../kubernetes/resources.ts";
import { actionOf, type SourceAction } from "./requests.ts";

export interface Watch {
  /** Resolves once the watch has reported the objects as they stand now. */
  catchUp(signal: AbortSignal): Promise<void>;
  stop(): Promise<void>;
}

export async function watchChanges(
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
      onChange(actionOf(type), object);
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

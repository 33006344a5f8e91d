import pLimit from "p-limit";
import { failedWith } from "../platform/kubernetes/errors.ts";
import { reattachPod } from "./act/detach.ts";
import type { Context } from "./context.ts";
import { type DetachedPod, isClaimed, listDetached } from "./observe/detached.ts";

const AT_ONCE = 8;

/**
 * Puts back the detached Pods that no running restart claims, or with `all` every one, in a namespace or in all.
 * Resolves to those that it has put back. It throws the first failure, once it has tried them all.
 */
export async function reattachUnclaimed(
  context: Context,
  namespace: string | undefined,
  { all = false } = {},
): Promise<DetachedPod[]> {
  const reattached: DetachedPod[] = [];
  // A Pod whose status changes between the list and the patch is found again.
  for (let round = 1; ; round++) {
    const detached = await listDetached(context, namespace);
    const isPaused =
      detached.length > 0 && !all && (await context.state.readInstall()).pausedAt !== undefined;
    const failures: unknown[] = [];
    await pLimit(AT_ONCE).map(detached, async (pod) => {
      try {
        if (!all && !isPaused && (await isClaimed(context, pod))) return;
        if (await reattachPod(context.kubernetes, pod.namespace, pod)) reattached.push(pod);
      } catch (error) {
        failures.push(error);
      }
    });
    if (failures.length === 0) return reattached;
    if (round === 3 || !failures.every((error) => failedWith(error, "conflict"))) throw failures[0];
  }
}

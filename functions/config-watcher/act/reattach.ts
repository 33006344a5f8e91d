import pLimit from "p-limit";
import { ApiError, failedWith } from "../../platform/kubernetes/errors.ts";
import { Conflict, type VersionedLease } from "../../platform/kubernetes/leases.ts";
import { reattachPod } from "./detach.ts";
import { pauseOver } from "../analyze/restart/pauses.ts";
import type { Context } from "../context.ts";
import type { ObjectRef } from "../model.ts";
import { type DetachedPod, isClaimed, listDetached } from "../observe/detached.ts";
import { amend, type ObjectRecord } from "../state/object-record.ts";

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
    const install = detached.length > 0 && !all ? await context.state.readInstall() : undefined;
    const failures: unknown[] = [];
    await pLimit(AT_ONCE).map(detached, async (pod) => {
      try {
        const isPaused = install && pauseOver(install, pod.namespace, context.clock.now());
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

/** For a restart that has stopped or ended. If it fails, the record keeps its mark and the next sweep tries again. */
export async function reattachAtRest(
  context: Context,
  ref: ObjectRef,
  lease: VersionedLease,
  record: ObjectRecord | undefined,
): Promise<void> {
  try {
    await reattachUnclaimed(context, ref.namespace);
    if (record?.restart)
      await context.state.writeRecord(
        lease,
        amend(record, () => ({ surging: undefined })),
      );
  } catch (error) {
    if (!(error instanceof ApiError || error instanceof Conflict)) throw error;
  }
}

import { track } from "../../functions/config-watcher/analyze/track.ts";
import { observeSubject } from "../../functions/config-watcher/observe/subject.ts";
import { sweep, type SweepSummary } from "../../functions/config-watcher/sweep.ts";
import type { Cluster } from "../../functions/config-watcher/watcher.ts";
import { Conflict } from "../../functions/platform/leases.ts";
import { createLog } from "../../functions/platform/log.ts";

/**
 * Records the watched objects that have no record, and touches no Pod. It runs here because the Service
 * cannot be called from outside the cluster, and until the first ping even a new label would restart Pods.
 */
export async function firstSweep(cluster: Cluster): Promise<SweepSummary & { adopted: number }> {
  let adopted = 0;
  const summary = await sweep(cluster, {
    log: await createLog("silent"),
    isOutOfTime: () => false,
    async visit(ref, uid) {
      const { subject, slot } = await observeSubject(cluster, { ref, uid, cause: "sweep" });
      // In an upgrade, an object that differs from its record is the function's to find and act on.
      if (subject.stored.found !== "nothing") return;
      try {
        const { record } = track(subject, cluster.settings, Date.now());
        if ((await cluster.state.writeRecord(slot, record)) !== slot) adopted++;
      } catch (error) {
        // The function has recorded it first.
        if (!(error instanceof Conflict)) throw error;
      }
    },
  });
  return { ...summary, adopted };
}

import {
  type Cluster,
  observeObject,
  sweep,
  type SweepSummary,
  detectChange,
} from "../../../functions/config-watcher/api.ts";
import { Conflict } from "../../../functions/platform/kubernetes/leases.ts";
import { createLog } from "../../../functions/platform/log.ts";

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
      const { subject, slot } = await observeObject(cluster, { ref, uid, cause: "sweep" });
      // In an upgrade, an object that differs from its record is the function's to find and act on.
      if (subject.stored.found !== "nothing") return;
      try {
        const { record } = detectChange(subject, cluster.settings, Date.now());
        if ((await cluster.state.writeRecord(slot, record)) !== slot) adopted++;
      } catch (error) {
        // The function has recorded it first.
        if (!(error instanceof Conflict)) throw error;
      }
    },
  });
  return { ...summary, adopted };
}

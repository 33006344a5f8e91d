import type { Pod } from "../../model.ts";
import { isRollingOut } from "../availability.ts";
import type { Strategy, Verdict } from "./strategy.ts";
import { planWave } from "./waves.ts";

/** In waves, each inside the workload's `maxUnavailable` and its disruption budget. */
export const evictStrategy: Strategy = {
  needs: [],
  plan(group, now) {
    const { workload, pods } = group;
    // Pods that have none are skipped under any strategy but `delete`.
    if (!workload) return { actions: [], verdicts: [] };
    const retrying = group.status?.backoff !== undefined;
    const { evict, queued, claim, maxUnavailable, requeueAt } = planWave({
      ...group,
      workload,
      retrying,
      now,
    });
    const rollingOut = isRollingOut(workload, pods);
    const later = (pod: Pod, place: number): Verdict => {
      const wave = (evict.length > 0 ? 2 : 1) + Math.floor(place / maxUnavailable);
      const wait = { action: "wait", pod, workload } as const;
      return rollingOut
        ? { ...wait, reason: "OwnRollout", wave: undefined }
        : { ...wait, reason: "NextWave", wave };
    };
    return {
      actions: evict.length > 0 ? [{ verb: "evict", pods: evict }] : [],
      verdicts: [
        ...evict.map((pod): Verdict => ({ action: "evict", pod, workload, wave: 1 })),
        ...queued.map(later),
      ],
      claim,
      requeueAt,
    };
  },
};

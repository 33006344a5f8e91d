import type { Strategy } from "./strategy.ts";

/** All at once and past any budget, as in the book. */
export const deleteStrategy: Strategy = {
  needs: [],
  plan: ({ workload, stale }) => ({
    actions: stale.length > 0 ? [{ verb: "delete", pods: stale }] : [],
    verdicts: stale.map((pod) => ({ action: "delete", pod, workload, wave: 1 })),
  }),
};

import { isReady } from "../../../model.ts";
import type { Strategy } from "./strategy.ts";

/** All at once and past any budget, as in the book. */
export const deleteStrategy: Strategy = {
  needs: [],
  takesCanary: false,
  replaces: "named",
  atRisk: () => Infinity,
  plan({ workload, stale, superseded, fixOnly }) {
    const pods = fixOnly ? superseded.filter((pod) => !isReady(pod)) : stale;
    return {
      actions: pods.length > 0 ? [{ verb: "delete", pods }] : [],
      verdicts: stale.map((pod) => ({ action: "delete", pod, workload, wave: 1 })),
    };
  },
};

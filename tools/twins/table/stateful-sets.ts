import type { Situation } from "../situation.ts";
import { BAD_THEN_FIX, group, QUICK_PROBE, REVOKED } from "./parts.ts";

function rowsFor(podManagementPolicy: string): Situation[] {
  const app = { kind: "StatefulSet", replicas: 3, spec: { podManagementPolicy } } as const;
  return group(`StatefulSet, ${podManagementPolicy}`, [
    { name: "a good value, a budget of maxUnavailable 1", app, budget: { maxUnavailable: 1 } },
    { name: "a bad value, then its fix", app, steps: BAD_THEN_FIX },
    { name: "a revoked password, no budget", app: { ...app, container: QUICK_PROBE }, steps: REVOKED },
    {
      name: "a revoked password, a budget",
      app: { ...app, container: QUICK_PROBE },
      budget: { minAvailable: 2 },
      steps: REVOKED,
    },
  ]);
}

export const STATEFUL_SET_ROWS: Situation[] = [
  ...["OrderedReady", "Parallel"].flatMap(rowsFor),
  {
    name: "StatefulSet: one Pod, a budget of minAvailable 1",
    app: { kind: "StatefulSet", replicas: 1 },
    budget: { minAvailable: 1 },
    twinBreaksBudget: "its only Pod must go before the new one starts, and the budget asks for one",
  },
];

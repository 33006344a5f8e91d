import type { Budget, Situation } from "../situation.ts";
import { group, rolling } from "./parts.ts";

const REPLICAS = [1, 2, 4, 10];

const SHAPES: Record<string, Situation["app"]["spec"]> = {
  "the default strategy": {},
  "maxSurge 1, maxUnavailable 0": rolling(1, 0),
  "maxSurge 0, maxUnavailable 1": rolling(0, 1),
  "maxSurge 100%, maxUnavailable 0": rolling("100%", 0),
  "maxSurge 1, maxUnavailable 50%": rolling(1, "50%"),
};

const BUDGETS: Record<string, Budget> = {
  "minAvailable 1": { minAvailable: 1 },
  "maxUnavailable 1": { maxUnavailable: 1 },
  "minAvailable 100%": { minAvailable: "100%" },
};

const countOf = (replicas: number): string => (replicas === 1 ? "1 replica" : `${replicas} replicas`);

/** A good value, for Deployments of each size, update strategy and disruption budget. */
export const SHAPE_ROWS: Situation[] = group("shape", [
  ...REPLICAS.flatMap((replicas) => [
    ...Object.entries(SHAPES).map(([shape, spec]) => ({
      name: `${countOf(replicas)}, ${shape}`,
      app: { replicas, spec },
    })),
    ...Object.entries(BUDGETS).map(([terms, budget]) => ({
      name: `${countOf(replicas)}, a budget of ${terms}`,
      app: { replicas },
      budget,
    })),
  ]),
  {
    name: "2 replicas, Recreate, a budget of minAvailable 1",
    app: { replicas: 2, spec: { strategy: { type: "Recreate" } } },
    budget: { minAvailable: 1 },
  },
  {
    name: "4 replicas, maxSurge 1, maxUnavailable 0, a budget of maxUnavailable 0",
    app: { replicas: 4, spec: rolling(1, 0) },
    budget: { maxUnavailable: 0 },
  },
  {
    name: "4 replicas, maxSurge 0, maxUnavailable 50%, a budget of maxUnavailable 1",
    app: { replicas: 4, spec: rolling(0, "50%") },
    budget: { maxUnavailable: 1 },
  },
  {
    name: "2 replicas, maxSurge 0, a budget of maxUnavailable 0",
    app: { replicas: 2, spec: rolling(0, 1) },
    budget: { maxUnavailable: 0 },
    twinBreaksBudget: "with no extra Pod, an old one must go first, and the budget lets none go",
  },
  {
    name: "2 replicas, maxSurge 0, a budget of maxUnavailable 0, Reloader's annotation",
    app: { replicas: 2, spec: rolling(0, 1) },
    budget: { maxUnavailable: 0 },
    reloader: true,
  },
  { name: "2 replicas, Reloader's annotation", app: { replicas: 2 }, reloader: true },
  { name: "4 replicas, Reloader's annotation", app: { replicas: 4 }, reloader: true },
  {
    name: "10 replicas, maxSurge 50%, maxUnavailable 1, Reloader's annotation",
    app: { replicas: 10, spec: rolling("50%", 1) },
    reloader: true,
  },
]);

import type { Situation } from "../situation.ts";
import { BAD_THEN_FIX, BAD_THEN_REVERT, group, rolling } from "./parts.ts";

/** Bad values, their fixes, and edits that overtake each other. */
export const VALUE_ROWS: Situation[] = group("value", [
  { name: "a crash that nobody fixes, 4 replicas", app: { replicas: 4 }, steps: [{ edit: "crash" }] },
  { name: "a crash, then its fix, 1 replica", app: { replicas: 1 }, steps: BAD_THEN_FIX },
  { name: "a crash, then its fix, 10 replicas", app: { replicas: 10 }, steps: BAD_THEN_FIX },
  {
    name: "a crash, then its fix, maxSurge 0, a budget",
    app: { replicas: 4, spec: rolling(0, 1) },
    budget: { maxUnavailable: 1 },
    steps: BAD_THEN_FIX,
  },
  { name: "a crash, then its revert, 2 replicas", app: { replicas: 2 }, steps: BAD_THEN_REVERT },
  {
    name: "a crash, then its revert, 1 replica, Reloader's annotation",
    app: { replicas: 1 },
    reloader: true,
    steps: BAD_THEN_REVERT,
  },
  {
    name: "a crash, then its revert, 2 replicas under rollout",
    app: { replicas: 2 },
    strategy: "rollout",
    steps: BAD_THEN_REVERT,
  },
  { name: "never Ready, then its fix", app: { replicas: 2 }, steps: [{ edit: "unready" }, { edit: "two" }] },
  {
    name: "a crash within minReadySeconds, then its fix",
    app: { replicas: 2, spec: { minReadySeconds: 5 } },
    steps: [{ edit: "crash-later" }, { edit: "two" }],
  },
  {
    name: "two bad values, then a fix",
    app: { replicas: 4 },
    steps: [{ edit: "crash" }, { edit: "unready" }, { edit: "two" }],
  },
  {
    name: "a second good value in mid-restart",
    app: { replicas: 4, spec: rolling(1, 0) },
    steps: [{ editInPassing: "two" }, { edit: "three" }],
  },
]);

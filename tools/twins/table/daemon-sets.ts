import type { Situation } from "../situation.ts";
import { BAD_THEN_FIX, group, QUICK_PROBE, REVOKED } from "./parts.ts";

const PLAIN = { kind: "DaemonSet", replicas: 3 } as const;
const SURGING = { ...PLAIN, spec: { updateStrategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } } } };

export const DAEMON_SET_ROWS: Situation[] = group("DaemonSet", [
  { name: "a good value", app: PLAIN },
  { name: "a bad value, then its fix", app: PLAIN, steps: BAD_THEN_FIX },
  { name: "maxSurge 1, a good value", app: SURGING },
  { name: "maxSurge 1, a bad value, then its fix", app: SURGING, steps: BAD_THEN_FIX },
  {
    name: "a revoked password, a budget",
    app: { ...PLAIN, container: QUICK_PROBE },
    budget: { minAvailable: 2 },
    steps: REVOKED,
  },
  {
    name: "a budget that asks for every Pod",
    app: PLAIN,
    budget: { minAvailable: 3 },
    twinBreaksBudget: "a Node's Pod must go before its new one starts, and the budget lets none go",
  },
]);

import type { ObjectStatus } from "./object-status.ts";

export interface Share {
  pods: number;
  workloads: ObjectStatus["workloads"];
}

/**
 * Two objects that changed for one workload count the same Pods, so of those that share a workload only the larger counts.
 * One whose workloads are not known yet may share any.
 */
export function countPods(shares: Share[]): number {
  const counted = new Set<string>();
  let sum = 0;
  for (const { pods, workloads = [] } of shares.toSorted((a, b) => b.pods - a.pods)) {
    if (workloads.length > 0 && !workloads.some((uid) => counted.has(uid))) sum += pods;
    for (const uid of workloads) counted.add(uid);
  }
  return shares.reduce((most, { pods }) => Math.max(most, pods), sum);
}

import type { OwnerRef } from "../../functions/config-watcher/api.ts";
import { keyOf } from "../../functions/platform/kubernetes/resources.ts";
import type { PodReads } from "./pod-reads.ts";
import type { Survey } from "./survey.ts";
import { judge, severity, type Staleness, worstFirst } from "./verdict.ts";

export interface StaleWorkload {
  namespace: string;
  /** The Pod itself, if it has no controller. */
  workload: OwnerRef;
  /** How many Pods it has, apart from those that have finished or are going. */
  total: number;
  pods: PodReads[];
  /** One for each object, the worst first. */
  objects: Staleness[];
}

export function findStale({ pods, objects, hidden }: Survey): Map<PodReads, Staleness[]> {
  const stale = new Map<PodReads, Staleness[]>();
  for (const pod of pods) {
    const found = pod.objects
      .filter(({ ref }) => !hidden.includes(ref.kind))
      .flatMap((reads) => judge(pod, reads, objects.get(keyOf(reads.ref))) ?? []);
    if (found.length > 0) stale.set(pod, found);
  }
  return stale;
}

/** The worst first, and among equals the one that has been stale longest. A Job comes last, since it will end. */
export function byWorkload(
  pods: PodReads[],
  stale: ReadonlyMap<PodReads, Staleness[]>,
  owners: ReadonlyMap<string, OwnerRef>,
): StaleWorkload[] {
  const groups = new Map<string, StaleWorkload>();
  for (const pod of pods) {
    const { namespace, name, uid, controller } = pod;
    const workload = owners.get(controller?.uid ?? "") ??
      controller ?? { apiVersion: "v1", kind: "Pod", name, uid };
    const key = `${namespace}/${workload.uid}`;
    const group = groups.get(key) ?? { namespace, workload, total: 0, pods: [], objects: [] };
    groups.set(key, group);
    group.total++;
    const found = stale.get(pod);
    if (!found) continue;
    group.pods.push(pod);
    group.objects = [...group.objects, ...found]
      .sort(worstFirst)
      .filter(({ ref }, index, all) => all.findIndex((each) => keyOf(each.ref) === keyOf(ref)) === index);
  }
  const ranked = [...groups.values()].flatMap((group) => {
    const {
      namespace,
      workload,
      objects: [worst],
    } = group;
    if (!worst) return [];
    const name = keyOf({ ...workload, namespace });
    return { group, ends: Number(isJob(workload)), rank: severity(worst), since: worst.changedAt ?? 0, name };
  });
  return ranked
    .sort((a, b) => a.ends - b.ends || a.rank - b.rank || a.since - b.since || (a.name < b.name ? -1 : 1))
    .map(({ group }) => group);
}

export function isJob({ apiVersion, kind }: OwnerRef): boolean {
  return apiVersion === "batch/v1" && kind === "Job";
}

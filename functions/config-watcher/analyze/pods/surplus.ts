import { isReady, type Pod } from "../../model.ts";

/** The attached Pods that a ReplicaSet should remove once the detached ones return: the unready first, then the newest. */
export function surplusOf(attached: Pod[], returning: Pod[], replicas: number): Pod[] {
  const firstToGo = [...attached, ...returning].sort(
    (a, b) =>
      Number(isReady(a)) - Number(isReady(b)) ||
      b.createdAt - a.createdAt ||
      Number(b.restarted) - Number(a.restarted),
  );
  return replicas === 0 ? [] : firstToGo.slice(0, -replicas).filter((pod) => attached.includes(pod));
}

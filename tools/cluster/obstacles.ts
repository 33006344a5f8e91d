import type { V1Pod } from "@kubernetes/client-node";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { configMaps, type Stored } from "../../functions/platform/kubernetes/resources.ts";

/** Names a ConfigMap. While that exists, the Pod's start meets the obstacle in it. */
export const OBSTACLE_FROM = "stand-in.k8spatterns.io/obstacle-from";

/**
 * What can befall a starting Pod whatever its configuration, in the order that the Pod meets them. It waits at
 * each until the obstacle is cleared, except that a Pod that has crashed stays down.
 */
export type Obstacle = "no-node" | "pull" | "failed-pull" | "init" | "crash" | "probe" | "readiness-gate";

/** Returns the way to clear it. Pods that are already past that point go on as they are. */
export async function placeObstacle(
  kubernetes: Kubernetes,
  namespace: string,
  name: string,
  obstacle: Obstacle,
): Promise<() => Promise<unknown>> {
  await kubernetes.create(configMaps(namespace), { metadata: { name }, data: { obstacle } });
  return () => kubernetes.delete(configMaps(namespace, name));
}

export async function readObstacle(
  kubernetes: Kubernetes,
  { metadata }: Stored<V1Pod>,
): Promise<string | undefined> {
  const name = metadata.annotations?.[OBSTACLE_FROM];
  return name && (await kubernetes.get(configMaps(metadata.namespace, name)))?.data?.obstacle;
}

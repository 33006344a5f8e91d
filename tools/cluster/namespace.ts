import type { V1Namespace } from "@kubernetes/client-node";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { addresser, type Addresser } from "../../functions/platform/kubernetes/resources.ts";

export const namespaces: Addresser<V1Namespace> = addresser("v1", "namespaces");

/** Creates a namespace that nobody else uses, and returns its name. */
export async function createScratchNamespace(kubernetes: Kubernetes, prefix: string): Promise<string> {
  const { metadata } = await kubernetes.create(namespaces(), { metadata: { generateName: `${prefix}-` } });
  return metadata.name;
}

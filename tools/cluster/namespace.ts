import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { namespaces } from "../../functions/platform/kubernetes/namespaces.ts";

export { namespaces };

/** Creates a namespace that nobody else uses, and returns its name. */
export async function createScratchNamespace(kubernetes: Kubernetes, prefix: string): Promise<string> {
  const { metadata } = await kubernetes.create(namespaces(), { metadata: { generateName: `${prefix}-` } });
  return metadata.name;
}

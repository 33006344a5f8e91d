import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { failedWith } from "../../functions/platform/kubernetes/errors.ts";
import { addressOf, type ResourceType } from "../../functions/platform/kubernetes/resources.ts";
import type { Manifest } from "./manifests.ts";

// The Roles name kinds that a cluster need not have.

export const ARGO_ROLLOUT: ResourceType = {
  apiVersion: "argoproj.io/v1alpha1",
  kind: "Rollout",
  plural: "rollouts",
  namespaced: true,
};

/** What the user finds on listing it. The API server says "forbidden" even of a kind that it lacks. */
export async function probeKind(
  kubernetes: Kubernetes,
  type: ResourceType,
  namespace: string,
): Promise<"served" | "absent" | "forbidden"> {
  try {
    await kubernetes.page(addressOf(type, namespace), { limit: 1, metadataOnly: true });
    return "served";
  } catch (error) {
    if (failedWith(error, "notFound")) return "absent";
    if (failedWith(error, "forbidden")) return "forbidden";
    throw error;
  }
}

export function withoutRulesFor(manifests: Manifest[], types: ResourceType[]): Manifest[] {
  const groups = types.map(({ apiVersion }) => apiVersion.split("/")[0]);
  return manifests.map((manifest) =>
    manifest.rules
      ? {
          ...manifest,
          rules: manifest.rules.filter(
            ({ apiGroups }) => !apiGroups?.some((group) => groups.includes(group)),
          ),
        }
      : manifest,
  );
}

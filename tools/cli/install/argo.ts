import type { Kubernetes } from "../../../functions/platform/kubernetes/client.ts";
import { failedWith } from "../../../functions/platform/kubernetes/errors.ts";
import { addresser } from "../../../functions/platform/kubernetes/resources.ts";
import type { Manifest } from "./manifests.ts";

const GROUP = "argoproj.io";

/** What the user finds on listing Argo Rollouts. The API server says "forbidden" even of a kind that it lacks. */
export async function argoRollouts(
  kubernetes: Kubernetes,
  namespace: string,
): Promise<"served" | "absent" | "forbidden"> {
  try {
    await kubernetes.page(addresser(`${GROUP}/v1alpha1`, "rollouts")(namespace), {
      limit: 1,
      metadataOnly: true,
    });
    return "served";
  } catch (error) {
    if (failedWith(error, "notFound")) return "absent";
    if (failedWith(error, "forbidden")) return "forbidden";
    throw error;
  }
}

export function withoutArgoRules(manifests: Manifest[]): Manifest[] {
  return manifests.map((manifest) =>
    manifest.rules
      ? { ...manifest, rules: manifest.rules.filter(({ apiGroups }) => !apiGroups?.includes(GROUP)) }
      : manifest,
  );
}

import { ofKind } from "../../functions/platform/kubernetes/resources.ts";
import { containerOf, plainEnv } from "../../cli/install/knative.ts";
import { type Install, type Manifest, renderManifests } from "../../cli/install/manifests.ts";
import { adminClient, type ClusterAccess } from "./access.ts";

export { COMPONENTS, type Manifest, renderManifests } from "../../cli/install/manifests.ts";

/**
 * Applies the shipped ServiceAccounts and RBAC, and nothing of Knative's, to a namespace that exists.
 * Cluster-scoped names get the namespace as a suffix, so that installs can stand side by side.
 */
export async function applyAccounts(access: ClusterAccess, install: Install): Promise<void> {
  await applyAccountsOf(access, await renderManifests(access.kubectl, install), install.namespace);
}

/** The same, for manifests that are rendered already. */
export async function applyAccountsOf(
  access: ClusterAccess,
  all: Manifest[],
  namespace: string,
): Promise<void> {
  const kubernetes = adminClient(access);
  const manifests = structuredClone(all).filter(
    ({ kind, apiVersion }) => kind === "ServiceAccount" || apiVersion.startsWith("rbac."),
  );
  await Promise.all(
    manifests.map((manifest) => {
      const { apiVersion, kind, metadata, roleRef } = manifest;
      if (kind.startsWith("Cluster")) metadata.name += `-${namespace}`;
      if (roleRef?.kind === "ClusterRole") roleRef.name += `-${namespace}`;
      return kubernetes.apply(
        ofKind(apiVersion, kind)(metadata.namespace, metadata.name),
        manifest,
        "config-watcher",
      );
    }),
  );
}

/** The Service's environment, without the values that come from Secrets. */
export function serviceEnv(manifests: readonly Manifest[]): Record<string, string> {
  const service = manifests.find(({ kind }) => kind === "Service");
  if (!service || !containerOf(service))
    throw new Error("These manifests hold no Service. Pass all that renderManifests returned.");
  return plainEnv(service);
}

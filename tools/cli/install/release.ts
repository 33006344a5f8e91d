import type { V1Container } from "@kubernetes/client-node";
import { isRecord } from "../../../functions/platform/json.ts";
import { NODE_IMAGE, runFromBundle } from "./bundle.ts";
import { ADMISSION, POLICY, POLICY_BINDING } from "./guard.ts";
import { type Manifest, renderManifests } from "./manifests.ts";

/** Marks what `install` made. Its value is the install's namespace. */
export const INSTALL_LABEL = "k8spatterns.io/install";

export interface Shape {
  home: string;
  components: readonly string[];
  /** The namespaces to watch in place of `home`. With `cluster-wide`, system namespaces to watch as well. */
  watch: readonly string[];
}

export interface Release extends Shape {
  /** Undefined to ship the bundle in a ConfigMap. */
  image?: string | undefined;
  nodeImage?: string | undefined;
  env?: Record<string, string> | undefined;
}

/** Each kind comes after those that it needs, and the guard before the rights that it confines. */
const ORDER = [
  POLICY,
  POLICY_BINDING,
  "ServiceAccount",
  "ClusterRole",
  "Role",
  "ClusterRoleBinding",
  "RoleBinding",
  "ConfigMap",
  "Service",
  "Broker",
  "Trigger",
];

/** All that `install` applies, in order. */
export async function renderRelease(release: Release, kubectl = "kubectl"): Promise<Manifest[]> {
  const { home, components, watch, image, nodeImage = NODE_IMAGE } = release;
  const manifests = await renderShape(release, kubectl);
  const pod = manifests.find(({ kind }) => kind === "Service")?.spec?.template?.spec;
  const container = pod?.containers[0];
  if (!pod || !container) throw new Error("knative/ holds no Service. Install the package again.");

  const scope = components.includes("cluster-wide") ? ["*", ...watch] : watch;
  setEnv(container, { ...release.env, ...(scope.length > 0 && { WATCH_NAMESPACE: scope.join(",") }) });
  if (image === undefined) manifests.push(runFromBundle(pod, home, nodeImage));
  else container.image = image;

  for (const { metadata } of manifests) metadata.labels = { ...metadata.labels, [INSTALL_LABEL]: home };
  const rank = ({ kind }: Manifest): number => (ORDER.includes(kind) ? ORDER.indexOf(kind) : ORDER.length);
  return manifests.sort((a, b) => rank(a) - rank(b));
}

/** `knative/` with these components, and with the Roles and sources that cover the watched namespaces. */
export async function renderShape(
  { home, components, watch }: Shape,
  kubectl = "kubectl",
): Promise<Manifest[]> {
  const manifests = await renderManifests(kubectl, { namespace: home, components }).catch(
    (error: unknown) => {
      if (!(error instanceof Error && isRecord(error.cause) && error.cause.code === "ENOENT")) throw error;
      throw new Error(
        "kubectl, which renders the manifests, is not on the PATH. Install it: https://kubernetes.io/docs/tasks/tools/",
        {
          cause: error,
        },
      );
    },
  );
  const listed = components.includes("cluster-wide") ? [] : watch;
  return manifests.flatMap((manifest) => {
    if (manifest.kind === "ApiServerSource" && listed.some((namespace) => namespace !== home)) {
      const matchExpressions = [{ key: "kubernetes.io/metadata.name", operator: "In", values: [...listed] }];
      return { ...manifest, spec: { ...manifest.spec, namespaceSelector: { matchExpressions } } };
    }
    // kustomize does not know that these kinds are cluster-scoped.
    if (manifest.apiVersion === ADMISSION) delete manifest.metadata.namespace;
    if (manifest.metadata.labels?.["k8spatterns.io/scope"] !== "watched") return manifest;
    if (manifest.kind.startsWith("Cluster")) return place(manifest, undefined, home);
    return (listed.length > 0 ? listed : [home]).map((namespace) => place(manifest, namespace, home));
  });
}

/** Outside its own namespace a name carries the install's, so that two installs never share a Role or binding. */
function place(manifest: Manifest, namespace: string | undefined, home: string): Manifest {
  const copy = structuredClone(manifest);
  const suffix = namespace === home ? "" : `:${home}`;
  copy.metadata.name += suffix;
  if (namespace === undefined) delete copy.metadata.namespace;
  else copy.metadata.namespace = namespace;
  if (copy.roleRef) copy.roleRef.name += suffix;
  for (const subject of copy.subjects ?? []) subject.namespace = home;
  return copy;
}

function setEnv(container: V1Container, values: Record<string, string>): void {
  const kept = (container.env ?? []).filter(({ name }) => !Object.hasOwn(values, name));
  container.env = [...kept, ...Object.entries(values).map(([name, value]) => ({ name, value }))];
}

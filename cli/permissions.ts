import type {
  V1ResourceAttributes,
  V1SelfSubjectAccessReview,
  V1SubjectAccessReview,
} from "@kubernetes/client-node";
import type { Kubernetes } from "../functions/platform/kubernetes/client.ts";
import { failedWith } from "../functions/platform/kubernetes/errors.ts";
import { type Address, ofKind, type Wire } from "../functions/platform/kubernetes/resources.ts";
import type { Manifest } from "./install/manifests.ts";

export type Attributes = Wire<V1ResourceAttributes>;

export interface Permission {
  account: string;
  attributes: Attributes;
}

export function roleOf(
  { roleRef, metadata: { namespace } }: Manifest,
  manifests: Manifest[],
): Manifest | undefined {
  return manifests.find(
    ({ kind, metadata }) =>
      kind === roleRef?.kind && metadata.name === roleRef.name && metadata.namespace === namespace,
  );
}

export function grantsOf({ rules = [], metadata: { namespace } }: Manifest): Attributes[] {
  return rules.flatMap(({ apiGroups = [], resources = [], resourceNames = [undefined], verbs }) =>
    apiGroups.flatMap((group) =>
      resources.flatMap((path) => {
        const [resource, subresource] = path.split("/");
        return resourceNames.flatMap((name) =>
          verbs.map((verb) => ({ namespace, verb, group, resource, subresource, name })),
        );
      }),
    ),
  );
}

/** Each verb on each resource that the manifests grant, so that there is no second list to keep in step. */
export function permissionsOf(manifests: Manifest[]): Permission[] {
  const all = manifests.flatMap((binding) => {
    const role = roleOf(binding, manifests);
    const granted = role ? grantsOf(role) : [];
    return (binding.subjects ?? []).flatMap(({ name }) =>
      granted.map((attributes) => ({ account: name, attributes })),
    );
  });
  return [...new Map(all.map((permission) => [JSON.stringify(permission), permission])).values()];
}

export async function isGranted(
  kubernetes: Kubernetes,
  home: string,
  { account, attributes }: Permission,
): Promise<boolean> {
  const spec = {
    user: `system:serviceaccount:${home}:${account}`,
    groups: ["system:serviceaccounts", `system:serviceaccounts:${home}`, "system:authenticated"],
    resourceAttributes: attributes,
  };
  async function review(kind: string, namespace?: string): Promise<boolean> {
    const reviews = ofKind<V1SubjectAccessReview>("authorization.k8s.io/v1", kind)(namespace);
    return (await kubernetes.create(reviews, { metadata: { namespace }, spec })).status?.allowed === true;
  }
  return review("SubjectAccessReview").catch((error: unknown) => {
    if (!failedWith(error, "forbidden") || attributes.namespace === undefined) throw error;
    // A namespace's `admin` may ask only about that namespace.
    return review("LocalSubjectAccessReview", attributes.namespace);
  });
}

export function describePermission({ verb, group, resource, subresource }: V1ResourceAttributes): string {
  return `${verb} ${resource}${group ? `.${group}` : ""}${subresource ? `/${subresource}` : ""}`;
}

/** For `catch`, where the command can do without what it may not read. */
export function ifForbidden<T>(value: T): (error: unknown) => T {
  return (error) => {
    if (!failedWith(error, "forbidden")) throw error;
    return value;
  };
}

/** False too if the cluster will not say. */
export async function mayI(
  kubernetes: Kubernetes,
  verb: string,
  address: Address<unknown>,
): Promise<boolean> {
  const { apiVersion, plural: resource, namespace } = address;
  const group = apiVersion.includes("/") ? apiVersion.split("/")[0] : "";
  const reviews = ofKind<V1SelfSubjectAccessReview>("authorization.k8s.io/v1", "SelfSubjectAccessReview")();
  const spec = { resourceAttributes: { namespace, verb, group, resource } };
  const review = await kubernetes.create(reviews, { spec }).catch(ifForbidden(undefined));
  return review?.status?.allowed === true;
}

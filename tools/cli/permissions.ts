import type { V1ResourceAttributes, V1SubjectAccessReview } from "@kubernetes/client-node";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { ofKind, type Wire } from "../../functions/platform/kubernetes/resources.ts";
import type { Manifest } from "./install/manifests.ts";

export interface Permission {
  account: string;
  attributes: Wire<V1ResourceAttributes>;
}

/** Each verb on each resource that the manifests grant, so that there is no second list to keep in step. */
export function permissionsOf(manifests: Manifest[]): Permission[] {
  const all = manifests.flatMap(({ roleRef, subjects = [], metadata: { namespace } }) => {
    const role = manifests.find(
      ({ kind, metadata }) =>
        kind === roleRef?.kind && metadata.name === roleRef.name && metadata.namespace === namespace,
    );
    const granted = (role?.rules ?? []).flatMap(({ apiGroups = [], resources = [], verbs }) =>
      apiGroups.flatMap((group) =>
        resources.flatMap((path) => {
          const [resource, subresource] = path.split("/");
          return verbs.map((verb) => ({ namespace, verb, group, resource, subresource }));
        }),
      ),
    );
    return subjects.flatMap(({ name }) => granted.map((attributes) => ({ account: name, attributes })));
  });
  return [...new Map(all.map((permission) => [JSON.stringify(permission), permission])).values()];
}

export async function isGranted(
  kubernetes: Kubernetes,
  home: string,
  { account, attributes }: Permission,
): Promise<boolean> {
  const { status } = await kubernetes.create(
    ofKind<V1SubjectAccessReview>("authorization.k8s.io/v1", "SubjectAccessReview")(),
    {
      spec: {
        user: `system:serviceaccount:${home}:${account}`,
        groups: ["system:serviceaccounts", `system:serviceaccounts:${home}`, "system:authenticated"],
        resourceAttributes: attributes,
      },
    },
  );
  return status?.allowed === true;
}

export function describePermission({ verb, group, resource, subresource }: V1ResourceAttributes): string {
  return `${verb} ${resource}${group ? `.${group}` : ""}${subresource ? `/${subresource}` : ""}`;
}

import { ofKind } from "../../functions/platform/kubernetes/resources.ts";
import { accountToken, writeKubeconfig } from "../../tools/cluster/access.ts";

const RBAC = "rbac.authorization.k8s.io";
const rbac = (kind: string) => ofKind<any>(`${RBAC}/v1`, kind);

/**
 * The environment of a user with the built-in `admin` role in this tenant's namespace. It binds the three roles
 * that `admin` aggregates, and a Role for the groups that Knative, and any in `more`, would add to it.
 */
export async function namespaceAdmin({ access, admin, namespace }, more: string[] = []) {
  const name = "owner";
  await admin.create(ofKind("v1", "ServiceAccount")(namespace), { metadata: { name } });
  const apiGroups = ["serving.knative.dev", "sources.knative.dev", "eventing.knative.dev"];
  // Knative adds its rules to `admin` only where it is installed.
  const hasKnative = await admin.get(
    ofKind("apiextensions.k8s.io/v1", "CustomResourceDefinition")(undefined, "services.serving.knative.dev"),
  );
  const groups = [...(hasKnative ? apiGroups : []), ...more];
  const rules = groups.map((group) => ({ apiGroups: [group], resources: ["*"], verbs: ["*"] }));
  await admin.create(rbac("Role")(namespace), { metadata: { name }, rules });
  const roles = [
    { kind: "Role", name },
    ...["admin", "edit", "view"].map((role) => ({
      kind: "ClusterRole",
      name: `system:aggregate-to-${role}`,
    })),
  ];
  for (const role of roles)
    await admin.create(rbac("RoleBinding")(namespace), {
      metadata: { name: role.name },
      roleRef: { apiGroup: RBAC, ...role },
      subjects: [{ kind: "ServiceAccount", name }],
    });
  return {
    KUBECONFIG: writeKubeconfig(access, { token: await accountToken(access, namespace, name), namespace }),
  };
}

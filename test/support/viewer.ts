import { ofKind } from "../../functions/platform/kubernetes/resources.ts";
import type { Tenant } from "../../tools/lab/tenant.ts";

const RBAC = "rbac.authorization.k8s.io";

/** The options that run the command as someone with these built-in roles in the namespace, and nothing else. */
export async function asRoles(tenant: Tenant, ...roles: ("view" | "edit")[]) {
  const name = roles.join("-");
  await tenant.create({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name } });
  for (const role of roles)
    await tenant.admin.create(ofKind<any>(`${RBAC}/v1`, "RoleBinding")(tenant.namespace), {
      metadata: { name: `${name}-${role}` },
      // `view` is gathered from this one by a controller that the test cluster does not run.
      roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: `system:aggregate-to-${role}` },
      subjects: [{ kind: "ServiceAccount", name }],
    });
  return { env: { KUBECONFIG: await tenant.kubeconfig(undefined, name) } };
}

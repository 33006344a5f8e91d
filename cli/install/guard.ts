import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { failedWith } from "../../functions/platform/kubernetes/errors.ts";
import { ofKind } from "../../functions/platform/kubernetes/resources.ts";

export const ADMISSION = "admissionregistration.k8s.io/v1";
export const POLICY = "ValidatingAdmissionPolicy";
export const POLICY_BINDING = "ValidatingAdmissionPolicyBinding";

/** Throws if the `guard` component cannot be installed, so that no right is granted without it. */
export async function checkGuard(kubernetes: Kubernetes): Promise<void> {
  await kubernetes
    .page(ofKind(ADMISSION, POLICY)(), { limit: 1, metadataOnly: true })
    .catch((cause: unknown) => {
      if (failedWith(cause, "notFound"))
        throw new Error(
          `This cluster has no ${POLICY}. Upgrade it to Kubernetes 1.30, or leave out --guard.`,
          { cause },
        );
      if (failedWith(cause, "forbidden"))
        throw new Error(
          `--guard makes a ${POLICY}, which you may not. Have a cluster administrator run this, or leave out --guard.`,
          { cause },
        );
      throw cause;
    });
}

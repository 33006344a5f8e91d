import type { V1SelfSubjectReview } from "@kubernetes/client-node";
import { Kubernetes } from "../functions/platform/kubernetes/client.ts";
import { failedWith } from "../functions/platform/kubernetes/errors.ts";
import { ofKind } from "../functions/platform/kubernetes/resources.ts";
import { truncate } from "../functions/platform/printable.ts";
import { warn } from "./output.ts";

/** A cluster that will not say is no reason to let a bad restart go on. */
export async function whoAmI(kubernetes: Kubernetes): Promise<string> {
  const reviews = ofKind<V1SelfSubjectReview>("authentication.k8s.io/v1", "SelfSubjectReview")();
  const review = await kubernetes.create(reviews, {}).catch((error: unknown) => {
    if (!failedWith(error, "forbidden", "notFound")) throw error;
    warn("The cluster does not answer a SelfSubjectReview, so your name is not recorded.");
    return undefined;
  });
  return truncate(review?.status?.userInfo?.username ?? "an unknown user", 256);
}

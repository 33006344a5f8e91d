import { Kubernetes } from "../../platform/kubernetes/client.ts";
import { failedWith } from "../../platform/kubernetes/errors.ts";
import { addressOf } from "../../platform/kubernetes/resources.ts";
import type { Labels } from "../../platform/kubernetes/selector.ts";
import { readsOf } from "../objects/references.ts";
import { mayAskForRestarts } from "../annotations/workload.ts";
import type { ObjectRef, OptIn, OwnerRef } from "../model.ts";
import { TEMPLATED_KINDS } from "../workloads/kinds.ts";
import type { WorkloadKind, WorkloadObject } from "../workloads/workload-kind.ts";

export interface OptedIn {
  owner: OwnerRef;
  optIn: OptIn;
}

/**
 * The workloads whose own annotations ask for a restart when this object changes. With `onePage`, it is
 * undefined if that does not show them all.
 */
export async function findOptedIn(
  kubernetes: Kubernetes,
  ref: ObjectRef,
  objectAnnotations: Labels,
  { onePage = false } = {},
): Promise<OptedIn[] | undefined> {
  // It brings a regular expression engine, which most installs never need to load.
  const { optsIn, wantsEveryKey } = await import("../annotations/other-tools.ts");
  const found: OptedIn[] = [];
  const search = async ({ type }: WorkloadKind): Promise<boolean> => {
    for await (const page of kubernetes.pages(addressOf<WorkloadObject>(type, ref.namespace), {
      limit: 100,
    })) {
      for (const { metadata, spec } of page.items) {
        const workload = {
          annotations: metadata.annotations ?? {},
          templateAnnotations: spec?.template?.metadata?.annotations ?? {},
          references: readsOf(spec?.template?.spec, ref) !== undefined,
        };
        const asksUs = workload.references && mayAskForRestarts(workload.annotations);
        const byOtherTool = optsIn(workload, ref, objectAnnotations);
        const whole = byOtherTool && wantsEveryKey(workload, ref, objectAnnotations);
        const owner = {
          apiVersion: type.apiVersion,
          kind: type.kind,
          name: metadata.name,
          uid: metadata.uid,
        };
        if (asksUs || byOtherTool) found.push({ owner, optIn: { byOtherTool, whole } });
      }
      if (onePage && page.continue) return false;
    }
    return true;
  };
  const searchIfThere = (kind: WorkloadKind): Promise<boolean> =>
    search(kind).catch((error: unknown) => {
      if (kind.isCustomResource && failedWith(error, "notFound", "forbidden")) return true;
      throw error;
    });
  return (await Promise.all(TEMPLATED_KINDS.map(searchIfThere))).every(Boolean) ? found : undefined;
}

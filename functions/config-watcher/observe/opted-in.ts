import { Kubernetes } from "../../platform/kubernetes/client.ts";
import { failedWith } from "../../platform/kubernetes/errors.ts";
import { addressOf, describe } from "../../platform/kubernetes/resources.ts";
import type { Labels } from "../../platform/kubernetes/selector.ts";
import type { AnnotatedWorkload } from "../annotations/other-tools.ts";
import { mayAskForRestarts } from "../annotations/workload.ts";
import type { ObjectRef, OptIn, OwnerRef } from "../model.ts";
import { readsOf } from "../objects/references.ts";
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
  const listed = new Map<string, AnnotatedWorkload & { owner: OwnerRef; lender: string | undefined }>();
  const search = async (kind: WorkloadKind): Promise<boolean> => {
    const { type } = kind;
    for await (const page of kubernetes.pages(addressOf<WorkloadObject>(type, ref.namespace), {
      limit: 100,
    })) {
      for (const item of page.items) {
        const { metadata, spec } = item;
        // kubectl keeps a copy of the whole workload in this annotation.
        const { "kubectl.kubernetes.io/last-applied-configuration": _copy, ...annotations } =
          metadata.annotations ?? {};
        const owner = {
          apiVersion: type.apiVersion,
          kind: type.kind,
          name: metadata.name,
          uid: metadata.uid,
        };
        const from = kind.templateFrom?.(item);
        listed.set(describe(owner), {
          owner,
          lender: from && describe(from),
          annotations,
          templateAnnotations: spec?.template?.metadata?.annotations ?? {},
          references: readsOf(spec?.template?.spec, ref) !== undefined,
        });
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
  if (!(await Promise.all(TEMPLATED_KINDS.map(searchIfThere))).every(Boolean)) return undefined;
  return [...listed.values()].flatMap((own) => {
    const lender = listed.get(own.lender ?? "");
    const workload = lender ? { ...lender, annotations: { ...lender.annotations, ...own.annotations } } : own;
    const asksUs = workload.references && mayAskForRestarts(workload.annotations);
    const byOtherTool = optsIn(workload, ref, objectAnnotations);
    const whole = byOtherTool && wantsEveryKey(workload, ref, objectAnnotations);
    return asksUs || byOtherTool ? { owner: own.owner, optIn: { byOtherTool, whole } } : [];
  });
}

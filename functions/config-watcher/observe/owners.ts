import type { V1Job } from "@kubernetes/client-node";
import { Kubernetes } from "../../platform/kubernetes/client.ts";
import { failedWith } from "../../platform/kubernetes/errors.ts";
import { addressOf } from "../../platform/kubernetes/resources.ts";
import { restartAnnotation } from "../analyze/workload/strategies/rollout.ts";
import type { Context } from "../context.ts";
import type { ObjectRef, OwnerRef, Workload } from "../model.ts";
import { job, RUN_OF_LABEL, toJob } from "../workloads/job.ts";
import { kindOf, toWorkload } from "../workloads/kinds.ts";
import { replicaSet } from "../workloads/replica-set.ts";
import { withTemplateOf, type WorkloadObject } from "../workloads/workload-kind.ts";
import { controllerOf } from "./pod.ts";

/** The controller of a ReplicaSet, else the controller itself. Undefined if the ReplicaSet is gone. */
export async function readOwner(
  kubernetes: Kubernetes,
  namespace: string,
  controller: OwnerRef,
): Promise<OwnerRef | undefined> {
  if (!isReplicaSet(controller)) return controller;
  const address = addressOf(replicaSet.type, namespace, controller.name);
  const object = await kubernetes.get(address);
  if (object?.metadata.uid !== controller.uid) return undefined;
  return controllerOf(object.metadata) ?? controller;
}

export function isReplicaSet(controller: OwnerRef): boolean {
  return kindOf(controller) === replicaSet;
}

/** Undefined if it is gone or going, since it would then replace no Pod. */
export async function readWorkload(
  { kubernetes, settings }: Context,
  owner: OwnerRef,
  ref: ObjectRef,
): Promise<Workload | undefined> {
  const { apiVersion, kind, name, uid } = owner;
  const known = kindOf(owner);
  const unknown = { apiVersion, kind, name, uid, spec: undefined };
  if (!known || (known.asJob && !settings.runJobs)) return unknown;
  let object;
  try {
    object = await kubernetes.get(addressOf<WorkloadObject>(known.type, ref.namespace, name));
  } catch (error) {
    if (known.isCustomResource && failedWith(error, "forbidden")) return unknown;
    throw error;
  }
  if (object?.metadata.uid !== uid || object.metadata.deletionTimestamp) return undefined;
  const from = known.templateFrom?.(object);
  const lenderType = from && kindOf(from)?.type;
  const lender =
    lenderType && (await kubernetes.get(addressOf<WorkloadObject>(lenderType, ref.namespace, from.name)));
  const workload = toWorkload(owner, withTemplateOf(object, lender), restartAnnotation(ref));
  if (workload.spec?.jobs) {
    const labelSelector = `${RUN_OF_LABEL}=${uid}`;
    workload.spec.jobs.ours = (
      await kubernetes.list(addressOf<V1Job>(job.type, ref.namespace), { labelSelector })
    ).map(toJob);
  }
  return workload;
}

import type { V1PodTemplateSpec } from "@kubernetes/client-node";
import pLimit from "p-limit";
import {
  isIgnored,
  isObjectKind,
  isOurAnnotation,
  type ObjectRef,
  TEMPLATED_KINDS,
  toWorkload,
} from "../functions/config-watcher/api.ts";
import type { Kubernetes } from "../functions/platform/kubernetes/client.ts";
import { ApiError, failedWith } from "../functions/platform/kubernetes/errors.ts";
import { addressOf, type ResourceType, type Stored } from "../functions/platform/kubernetes/resources.ts";
import { type AuditedAnnotation, auditObject, isOtherToolAnnotation } from "./audit/audit.ts";
import { type AnnotatedObject, groupKind } from "./doctor/placement.ts";

interface Templated {
  metadata?: V1PodTemplateSpec["metadata"];
  spec?: { template?: V1PodTemplateSpec; jobTemplate?: Templated };
}

export interface Unlisted {
  type: ResourceType;
  error: ApiError;
}

export const namespaced = (apiVersion: string, kind: string, plural: string): ResourceType => ({
  apiVersion,
  kind,
  plural,
  namespaced: true,
});

/** These are read whole, for their Pod templates. Of any other kind, only metadata is asked for. */
export const WITH_TEMPLATE: ResourceType[] = [
  ...TEMPLATED_KINDS.map(({ type }) => type),
  namespaced("apps/v1", "ReplicaSet", "replicasets"),
  namespaced("v1", "ReplicationController", "replicationcontrollers"),
  namespaced("batch/v1", "CronJob", "cronjobs"),
  namespaced("batch/v1", "Job", "jobs"),
  namespaced("apps.openshift.io/v1", "DeploymentConfig", "deploymentconfigs"),
];
const TEMPLATE_KINDS = new Set(WITH_TEMPLATE.map(groupKind));
const COPYING_KINDS = ["Pod", "ReplicaSet", "ReplicationController", "ControllerRevision", "Job"];

/** The objects with an annotation of ours or of the other tools, in one namespace or in all. */
export async function findAnnotated(
  kubernetes: Kubernetes,
  types: ResourceType[],
  namespace: string | undefined,
): Promise<{ objects: AnnotatedObject[]; unlisted: Unlisted[] }> {
  const objects: AnnotatedObject[] = [];
  const unlisted: Unlisted[] = [];
  await pLimit(4).map(types, async (type) => {
    const query = { limit: 250, metadataOnly: !TEMPLATE_KINDS.has(groupKind(type)) };
    try {
      for await (const { items } of kubernetes.pages(addressOf<Templated>(type, namespace), query))
        objects.push(...items.flatMap((item) => (isCopy(type, item) ? [] : (annotated(type, item) ?? []))));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (!failedWith(error, "notFound")) unlisted.push({ type, error });
    }
  });
  const key = (object: AnnotatedObject): string => `${object.namespace ?? ""} ${object.kind} ${object.name}`;
  return { objects: objects.sort((a, b) => (key(a) < key(b) ? -1 : 1)), unlisted };
}

/** A workload hands its annotations down, and it is the one to edit. */
function isCopy({ kind }: ResourceType, { metadata }: Stored): boolean {
  const owners = COPYING_KINDS.includes(kind) ? (metadata.ownerReferences ?? []) : [];
  return owners.some((owner) => TEMPLATE_KINDS.has(groupKind(owner)));
}

/** Other annotations are dropped at once: kubectl keeps a copy of a Secret's values in one. */
function annotated(type: ResourceType, item: Stored<Templated>): AnnotatedObject | undefined {
  const { metadata, spec } = item;
  const keep = (all: Record<string, string> | undefined): Record<string, string> =>
    Object.fromEntries(
      Object.entries(all ?? {}).filter(([key]) => isOurAnnotation(key) || isOtherToolAnnotation(key)),
    );
  const template = (spec?.jobTemplate?.spec ?? spec)?.template;
  const annotations = keep({ ...spec?.jobTemplate?.metadata?.annotations, ...metadata.annotations });
  const templateAnnotations = keep(template?.metadata?.annotations);
  if (Object.keys({ ...annotations, ...templateAnnotations }).length === 0) return undefined;
  const { namespace, name } = metadata;
  return {
    kind: groupKind(type),
    namespace,
    name,
    annotations,
    templateAnnotations,
    podSpec: template?.spec,
    workload: toWorkload(type, item, ""),
  };
}

export type AuditRow = Pick<AnnotatedObject, "kind" | "namespace" | "name"> & AuditedAnnotation;

export function auditAll(objects: AnnotatedObject[]): AuditRow[] {
  const ignored = objects.flatMap(({ kind, namespace = "", name, annotations }): ObjectRef[] =>
    isObjectKind(kind) && isIgnored(annotations) ? [{ kind, namespace, name }] : [],
  );
  return objects.flatMap((object) => {
    const { kind, namespace, name } = object;
    const near = ignored.filter((ref) => ref.namespace === namespace);
    return auditObject(object, near).map((row) => ({ kind, namespace, name, ...row }));
  });
}

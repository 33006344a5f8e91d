import type { V1PodSpec } from "@kubernetes/client-node";
import {
  ANNOTATION_NAMES,
  isOurAnnotation,
  JOB_KINDS,
  OBJECT_KIND_NAMES,
  TEMPLATED_KINDS,
  type Workload,
  WORKLOAD_KINDS,
  WORKLOAD_PARSERS,
} from "../../functions/config-watcher/api.ts";
import type { ResourceType, Wire } from "../../functions/platform/kubernetes/resources.ts";
import type { Labels } from "../../functions/platform/kubernetes/selector.ts";

/** An object of any kind, as far as its annotations go. */
export interface AnnotatedObject {
  /** As `groupKind` spells it. */
  kind: string;
  namespace: string | undefined;
  name: string;
  annotations: Labels;
  templateAnnotations: Labels;
  /** Of a CronJob's `jobTemplate`. */
  jobTemplateAnnotations?: Labels | undefined;
  /** Of a CronJob or Job. */
  suspended?: boolean | undefined;
  /** Of its Pod template. */
  podSpec?: Wire<V1PodSpec> | undefined;
  /** As the function would read it, if it is of a kind that the function knows. */
  workload?: Workload | undefined;
}

/** `Deployment.apps`, `Pod`. A kind's name alone is not enough: Knative has a Service too. */
export function groupKind({ apiVersion, kind }: Pick<ResourceType, "apiVersion" | "kind">): string {
  return apiVersion.includes("/") ? `${kind}.${apiVersion.split("/")[0]}` : kind;
}

export function kindName(kind: string): string {
  return kind.replace(/\..*/, "");
}

export const TEMPLATED: string[] = TEMPLATED_KINDS.map(({ type }) => groupKind(type));
export const JOBS: string[] = JOB_KINDS.map(({ type }) => groupKind(type));
const WORKLOADS = WORKLOAD_KINDS.map(({ type }) => groupKind(type));

/** Where each of our annotations is read. A name may have several rows. */
const PLACES: { names: string[]; kinds: string[] }[] = [
  { names: ANNOTATION_NAMES, kinds: [...OBJECT_KIND_NAMES] },
  { names: Object.keys(WORKLOAD_PARSERS).filter((name) => !name.endsWith("OnChange")), kinds: WORKLOADS },
  { names: ["restartOnChange"], kinds: TEMPLATED },
  { names: ["runOnChange", "restartOrder", "restartWindow", "restartInterval"], kinds: JOBS },
  { names: ["skipRestart"], kinds: [...WORKLOADS, "Pod"] },
];

export interface Misplaced {
  annotation: string;
  /** The template that it is on, if it is not on the object itself. */
  template: "Pod" | "Job" | undefined;
  /** The names of the kinds that it is read on. */
  belongsOn: string[];
}

/** Those of our annotations that mean nothing where they are. A Pod template counts as a Pod, and a Job template as no kind. */
export function misplacedAnnotations(object: AnnotatedObject): Misplaced[] {
  const find = (annotations: Labels, kind: string, template?: Misplaced["template"]): Misplaced[] =>
    Object.keys(annotations)
      .filter(isOurAnnotation)
      .flatMap((annotation) => {
        const name = annotation.slice(annotation.indexOf("/") + 1);
        const kinds = PLACES.flatMap((place) => (place.names.includes(name) ? place.kinds : []));
        return kinds.length === 0 || kinds.includes(kind)
          ? []
          : { annotation, template, belongsOn: kinds.map(kindName) };
      });
  return [
    ...find(object.annotations, object.kind),
    ...find(object.jobTemplateAnnotations ?? {}, "", "Job"),
    ...find(object.templateAnnotations, "Pod", "Pod"),
  ];
}

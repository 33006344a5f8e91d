import { RE2JS } from "re2js";
import type { Labels } from "../../../platform/kubernetes/selector.ts";
import { splitList } from "../../../platform/parsing.ts";
import { quote } from "../../../platform/printable.ts";
import type { ObjectRef } from "../../model.ts";
import { isIgnored } from "../scope.ts";

// What Reloader's, Wave's and configmapcontroller's annotations mean, as those tools read them.

export interface AnnotatedWorkload {
  annotations: Labels;
  templateAnnotations: Labels;
  /** Its template refers to the object. */
  references: boolean;
}

const RELOADER = "reloader.stakater.com";
const MAX_PATTERN_LENGTH = 512;
const UNSUPPORTED = [`deployment.${RELOADER}/pause-period`, `${RELOADER}/rollout-strategy`];

/** Whether the workload asks for a restart when this object changes. */
export function optsIn(workload: AnnotatedWorkload, ref: ObjectRef, objectAnnotations: Labels): boolean {
  if (isIgnored(objectAnnotations)) return false;
  const { annotations, references } = workload;
  const byWave =
    references && annotations["wave.pusher.com/update-on-config-change"]?.trim().toLowerCase() === "true";
  const byFabric8 =
    ref.kind === "ConfigMap" &&
    splitList(annotations["configmap.fabric8.io/update-on-change"] ?? "").includes(ref.name);
  return byWave || byFabric8 || byReloader(workload, ref, objectAnnotations);
}

function byReloader(
  workload: AnnotatedWorkload,
  { kind, name }: ObjectRef,
  objectAnnotations: Labels,
): boolean {
  const type = kind.toLowerCase();
  if (splitList(workload.annotations[`${type}s.exclude.${RELOADER}/reload`] ?? "").includes(name))
    return false;

  const keys = [
    `${RELOADER}/auto`,
    `${type}.${RELOADER}/auto`,
    `${RELOADER}/search`,
    `${type}.${RELOADER}/reload`,
  ];
  // Reloader turns to the Pod template only if the workload itself has none of these.
  const source = keys.some((key) => key in workload.annotations)
    ? workload.annotations
    : workload.templateAnnotations;
  const [auto, typedAuto, search, reload = ""] = keys.map((key) => source[key]);
  if (splitList(reload).some((pattern) => pattern === name || compile(pattern)?.matches(name))) return true;
  const matched = isTrue(search) && isTrue(objectAnnotations[`${RELOADER}/match`]);
  return workload.references && (isTrue(auto) || isTrue(typedAuto) || matched);
}

function isTrue(text: string | undefined): boolean {
  return ["1", "t", "true"].includes(text?.trim().toLowerCase() ?? "");
}

/** RE2, as in Go, runs in linear time whatever the pattern. */
function compile(pattern: string): RE2JS | undefined {
  try {
    return pattern.length <= MAX_PATTERN_LENGTH ? RE2JS.compile(pattern) : undefined;
  } catch {
    return undefined;
  }
}

/** What is wrong with, or not supported among, the other tools' annotations on one workload. */
export function otherToolProblems(annotations: Labels): string[] {
  return Object.entries(annotations).flatMap(([key, value]) => {
    if (UNSUPPORTED.includes(key))
      return `${key} is not supported and has no effect. See the migration guide.`;
    if (/^(configmap|secret)\.reloader\.stakater\.com\/reload$/.test(key)) {
      const bad = splitList(value).filter((pattern) => !compile(pattern));
      return bad.map(
        (pattern) =>
          `${key} holds ${quote(pattern)}, which is neither a name nor a regular expression. Mend it.`,
      );
    }
    const isSwitch =
      /reloader\.stakater\.com\/(auto|search)$|^wave\.pusher\.com\/update-on-config-change$/.test(key);
    const isClear = isTrue(value) || ["0", "f", "false"].includes(value.trim().toLowerCase());
    return isSwitch && !isClear
      ? `${key} is ${quote(value)}, which counts as false. Write "true" or "false".`
      : [];
  });
}

import { RE2JS } from "re2js";
import type { Labels } from "../../platform/kubernetes/selector.ts";
import { splitList } from "../../platform/parsing.ts";
import type { ObjectKind, ObjectRef } from "../model.ts";
import { isConfidential } from "../objects/kinds.ts";
import { isIgnored } from "./object.ts";

// Which restarts Reloader's, Wave's and configmapcontroller's annotations ask for.

export interface AnnotatedWorkload {
  annotations: Labels;
  templateAnnotations: Labels;
  /** Its template refers to the object. */
  references: boolean;
}

export const RELOADER = "reloader.stakater.com";
export const WAVE = "wave.pusher.com";
export const WAVE_SWITCH = `${WAVE}/update-on-config-change`;
export const FABRIC8_LIST = "configmap.fabric8.io/update-on-change";
export const MAX_PATTERN_LENGTH = 512;

/** Whether the workload asks for a restart when this object changes. */
export function optsIn(workload: AnnotatedWorkload, ref: ObjectRef, objectAnnotations: Labels): boolean {
  const byWave = workload.references && isWaveOn(workload.annotations[WAVE_SWITCH]);
  return (byWave && !isIgnored(objectAnnotations)) || wantsEveryKey(workload, ref, objectAnnotations);
}

/** Wave goes by the keys that a template reads. The other tools, and Wave's extras, go by the whole object. */
export function wantsEveryKey(
  workload: AnnotatedWorkload,
  ref: ObjectRef,
  objectAnnotations: Labels,
): boolean {
  if (isIgnored(objectAnnotations)) return false;
  const { annotations } = workload;
  const extras = splitList(annotations[`${WAVE}/extra-${ref.kind.toLowerCase()}s`] ?? "");
  const byWave =
    isWaveOn(annotations[WAVE_SWITCH]) &&
    (extras.includes(ref.name) || extras.includes(`${ref.namespace}/${ref.name}`));
  const byFabric8 = !isConfidential(ref) && splitList(annotations[FABRIC8_LIST] ?? "").includes(ref.name);
  return byWave || byFabric8 || byReloader(workload, ref, objectAnnotations);
}

export function byReloader(
  workload: AnnotatedWorkload,
  { kind, name }: ObjectRef,
  objectAnnotations: Labels,
): boolean {
  if (isIgnored(objectAnnotations)) return false;
  if (excludes(workload.annotations, { kind, name })) return false;

  const source = hidesTemplate(workload.annotations, kind)
    ? workload.annotations
    : workload.templateAnnotations;
  const [auto, typedAuto, search, reload = ""] = triggersOf(kind).map((key) => source[key]);
  if (splitList(reload).some((pattern) => pattern === name || compile(pattern)?.matcher(name).find()))
    return true;
  const matched = isTrue(search) && isTrue(objectAnnotations[`${RELOADER}/match`]);
  return workload.references && (isTrue(auto) || isTrue(typedAuto) || matched);
}

/** Whether it has told Reloader's `--auto-reload-all` to leave it alone, for this object or for all. */
export function optsOut(
  { annotations, templateAnnotations }: AnnotatedWorkload,
  ref: ObjectRef,
  objectAnnotations: Labels,
): boolean {
  const source = hidesTemplate(annotations, ref.kind) ? annotations : templateAnnotations;
  const switches = triggersOf(ref.kind)
    .slice(0, 2)
    .flatMap((key) => source[key] ?? []);
  return (
    isIgnored(objectAnnotations) ||
    excludes(annotations, ref) ||
    (switches.length > 0 && !switches.some(isTrue))
  );
}

function excludes(annotations: Labels, { kind, name }: Pick<ObjectRef, "kind" | "name">): boolean {
  return splitList(annotations[`${kind.toLowerCase()}s.exclude.${RELOADER}/reload`] ?? "").includes(name);
}

/** The annotations by which a workload asks Reloader to follow this kind. */
export function triggersOf(kind: ObjectKind): string[] {
  const type = kind.toLowerCase();
  return [`${RELOADER}/auto`, `${type}.${RELOADER}/auto`, `${RELOADER}/search`, `${type}.${RELOADER}/reload`];
}

/** Reloader turns to the Pod template only if the workload itself has no trigger for that kind. */
export function hidesTemplate(annotations: Labels, kind: ObjectKind): boolean {
  return triggersOf(kind).some((key) => key in annotations);
}

export function isTrue(text: string | undefined): boolean {
  return ["1", "t", "true"].includes(text?.trim().toLowerCase() ?? "");
}

export function isWaveOn(text: string | undefined): boolean {
  return text?.trim().toLowerCase() === "true";
}

/**
 * Reloader adds the anchors with no group, so `app|db` is `^app|db$` and matches `app-config`.
 * RE2, as in Go, runs in linear time whatever the pattern.
 */
export function compile(pattern: string): RE2JS | undefined {
  try {
    return pattern.length <= MAX_PATTERN_LENGTH ? RE2JS.compile(`^${pattern}$`) : undefined;
  } catch {
    return undefined;
  }
}

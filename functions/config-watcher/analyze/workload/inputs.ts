import { shortHash } from "../../../platform/hash.ts";
import { describe, keyOf } from "../../../platform/kubernetes/resources.ts";
import { listOf } from "../../../platform/phrases.ts";
import { quote } from "../../../platform/printable.ts";
import type { Content, ObjectRef, Reference, Workload } from "../../model.ts";
import type { Targets } from "../pods/targets.ts";

// What a workload's new Pods depend on, beside the object that has changed.

export function referenceTo(ref: ObjectRef, workload: Workload | undefined): Reference | undefined {
  return workload?.spec?.references.find(({ kind, name }) => kind === ref.kind && name === ref.name);
}

/** `lacks` names the first thing without which its Pods cannot start. `content` is that of `ref`, unless it is gone. */
export function inputsOf(
  workload: Workload | undefined,
  { ref, content }: { ref: ObjectRef; content: Content | undefined },
  { contents }: Pick<Targets, "contents">,
): { inputs: string; lacks: string | undefined } {
  const { template = "", references = [] } = workload?.spec ?? {};
  const own = referenceTo(ref, workload);
  const contentOf = (reference: Reference): Content | null | undefined =>
    reference === own ? content : contents.get(keyOf({ ...reference, namespace: ref.namespace }));
  const hashes = references
    .filter((reference) => reference !== own)
    .flatMap(
      (reference) =>
        contentOf(reference)?.hashes.filter(([key]) => reference.keys?.includes(key) ?? true) ?? [],
    );
  return {
    inputs: hashes.length > 0 ? shortHash([template, ...hashes].join(), 8) : template,
    lacks: references.map((reference) => lackOf(reference, contentOf(reference))).find(Boolean),
  };
}

/** Of the objects that it refers to, and of the one that has changed. */
export function versionsOf(
  workload: Workload | undefined,
  { ref, resourceVersion }: { ref: ObjectRef; resourceVersion: string | undefined },
  { versions }: Pick<Targets, "versions">,
): Record<string, string> {
  const keys = (workload?.spec?.references ?? []).map((each) => keyOf({ ...each, namespace: ref.namespace }));
  const all = [...keys.map((key) => [key, versions?.get(key)]), [keyOf(ref), resourceVersion]];
  return Object.fromEntries(all.filter(([, version]) => version !== undefined));
}

function lackOf(reference: Reference, content: Content | null | undefined): string | undefined {
  if (content === null)
    return reference.optional ? undefined : `${describe(reference)}, which does not exist`;
  const missing = content
    ? reference.required.filter((key) => !content.hashes.some(([name]) => name === key))
    : [];
  return missing.length > 0
    ? `${listOf(
        missing.map((key) => quote(key)),
        3,
      )} from ${describe(reference)}, which has no such key`
    : undefined;
}

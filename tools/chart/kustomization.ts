import { readFileSync } from "node:fs";
import path from "node:path";
import { load, loadAll } from "js-yaml";
import * as v from "valibot";

const names = v.array(v.string());

/** Strict, because the chart's templates would drop any other field. */
export const RULE = v.strictObject({
  apiGroups: names,
  resources: names,
  resourceNames: v.optional(names),
  verbs: names,
});

const manifest = v.object({
  kind: v.string(),
  metadata: v.object({ name: v.string(), labels: v.optional(v.record(v.string(), v.string()), {}) }),
  rules: v.optional(v.array(RULE), []),
  roleRef: v.optional(v.object({ name: v.string() })),
  subjects: v.optional(v.array(v.object({ name: v.string() })), []),
  spec: v.optional(v.unknown()),
});

const kustomization = v.object({
  resources: v.optional(names, []),
  patches: v.optional(
    v.array(
      v.object({
        target: v.object({ kind: v.optional(v.string(), ".*"), name: v.optional(v.string(), ".*") }),
        patch: v.optional(v.string()),
      }),
    ),
    [],
  ),
});

const operations = v.array(v.object({ op: v.string(), path: v.string(), value: v.optional(v.unknown()) }));

export type Manifest = v.InferOutput<typeof manifest>;
export type Operation = v.InferOutput<typeof operations>[number];

export interface Kustomization {
  manifests: Manifest[];
  /** What its inline JSON patches do to this manifest, which may be another folder's. Tests are left out. */
  operationsOn(target: Manifest): Operation[];
}

/** Reads one folder as it is written. kustomize itself would merge it with the rest, and lose what came from where. */
export function readKustomization(folder: string): Kustomization {
  const read = (file: string): string => readFileSync(path.join(folder, file), "utf8");
  try {
    const { resources, patches } = v.parse(kustomization, load(read("kustomization.yaml")));
    const inline = patches.map(({ target, patch = "[]" }) => ({
      target,
      steps: v.parse(operations, load(patch)).filter(({ op }) => op !== "test"),
    }));
    return {
      manifests: resources.flatMap((file) => v.parse(v.array(manifest), loadAll(read(file)))),
      operationsOn: ({ kind, metadata }) =>
        inline
          .filter(({ target }) => matches(target.kind, kind) && matches(target.name, metadata.name))
          .flatMap(({ steps }) => steps),
    };
  } catch (cause) {
    throw new Error(`The chart cannot be generated from ${folder}.`, { cause });
  }
}

function matches(pattern: string, text: string): boolean {
  return new RegExp(`^(?:${pattern})$`).test(text);
}

import type { V1PodSpec } from "@kubernetes/client-node";
import type { Wire } from "../../platform/kubernetes/resources.ts";
import type { ObjectKind, ObjectRef, Reads } from "../model.ts";
import { OBJECT_KINDS } from "./kinds.ts";
import type { Mention } from "./watched-kind.ts";

/** How a Pod or a template reads the object: by `env`, `envFrom`, a volume or a projected volume. */
export function readsOf(spec: Wire<V1PodSpec> | undefined, { kind, name }: ObjectRef): Reads | undefined {
  const references = mentionsIn(spec, kind).filter((mention) => mention.name === name);
  if (references.length === 0) return undefined;

  const keys = references.map(({ key, items }) =>
    key === undefined ? (items ?? []).map((item) => item.key) : [key],
  );
  return {
    keys: keys.some((some) => some.length === 0) ? undefined : [...new Set(keys.flat())],
    // One required reference would have kept it from starting until the object was there.
    optional: references.every(({ optional }) => optional === true),
  };
}

function mentionsIn(spec: Wire<V1PodSpec> | undefined, kind: ObjectKind): Mention[] {
  const watched = OBJECT_KINDS[kind];
  // Sidecars are init containers.
  const containers = [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])];
  return [
    ...containers.flatMap(({ env = [], envFrom = [] }) => [
      ...env.map(({ valueFrom }) => valueFrom && watched.inEnv(valueFrom)),
      ...envFrom.map((source) => watched.inEnvFrom(source)),
    ]),
    ...(spec?.volumes ?? []).flatMap((volume) => [
      watched.inVolume(volume),
      ...(volume.projected?.sources ?? []).map((source) => watched.inProjection(source)),
    ]),
  ].filter((mention) => mention !== undefined);
}

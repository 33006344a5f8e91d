import type { V1Container, V1PodSpec } from "@kubernetes/client-node";
import type { Wire } from "../../platform/kubernetes/resources.ts";
import { OBJECT_KIND_NAMES, type ObjectKind, type ObjectRef, type Reads, type Reference } from "../model.ts";
import { OBJECT_KINDS } from "./kinds.ts";
import type { Mention } from "./watched-kind.ts";

export type Spec = Pick<Wire<V1PodSpec>, "containers" | "initContainers" | "volumes"> | undefined;

/** How a Pod or a template reads the object: by `env`, `envFrom`, a volume or a projected volume. */
export function readsOf(spec: Spec, { kind, name }: Pick<ObjectRef, "kind" | "name">): Reads | undefined {
  const mentions = mentionsIn(spec, kind).filter((mention) => mention.name === name);
  return mentions.length > 0 ? toReads(mentions) : undefined;
}

export function isReadBy(container: Wire<V1Container>, spec: Spec, ref: ObjectRef): boolean {
  const volumes = spec?.volumes?.filter(({ name }) =>
    container.volumeMounts?.some((each) => each.name === name),
  );
  return readsOf({ containers: [container], volumes }, ref) !== undefined;
}

export function referencesOf(spec: Spec): Reference[] {
  return OBJECT_KIND_NAMES.flatMap((kind) => {
    const all = mentionsIn(spec, kind);
    return [...new Set(all.flatMap(({ name }) => name ?? []))].map((name) => {
      const mentions = all.filter((mention) => mention.name === name);
      const required = new Set(mentions.filter(({ optional }) => !optional).flatMap(keysIn));
      return { kind, name, ...toReads(mentions), required: [...required] };
    });
  });
}

function toReads(mentions: Mention[]): Reads {
  const keys = mentions.map(keysIn);
  return {
    keys: keys.some((some) => some.length === 0) ? undefined : [...new Set(keys.flat())],
    // One required reference would have kept it from starting until the object was there.
    optional: mentions.every(({ optional }) => optional === true),
  };
}

/** With none, it takes every key. */
export function keysIn({ key, items = [] }: Mention): string[] {
  return key === undefined ? items.map((item) => item.key) : [key];
}

export function mentionsIn(spec: Spec, kind: ObjectKind): Mention[] {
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

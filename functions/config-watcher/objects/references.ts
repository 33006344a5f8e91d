import type { V1PodSpec } from "@kubernetes/client-node";
import type { Wire } from "../../platform/kubernetes/resources.ts";
import type { ObjectRef, Reads } from "../model.ts";

interface Reference {
  name?: string | undefined;
  optional?: boolean | undefined;
  key?: string;
  items?: { key: string }[] | undefined;
}

/** How a Pod or a template reads the object: by `env`, `envFrom`, a volume or a projected volume. */
export function readsOf(spec: Wire<V1PodSpec> | undefined, { kind, name }: ObjectRef): Reads | undefined {
  const isSecret = kind === "Secret";
  // Sidecars are init containers.
  const containers = [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])];
  const all: (Reference | undefined)[] = [
    ...containers.flatMap(({ env = [], envFrom = [] }) => [
      ...env.map(({ valueFrom }) => (isSecret ? valueFrom?.secretKeyRef : valueFrom?.configMapKeyRef)),
      ...envFrom.map((source) => (isSecret ? source.secretRef : source.configMapRef)),
    ]),
    ...(spec?.volumes ?? []).flatMap(({ secret, configMap, projected }) => [
      isSecret ? secret && { ...secret, name: secret.secretName } : configMap,
      ...(projected?.sources ?? []).map((source) => (isSecret ? source.secret : source.configMap)),
    ]),
  ];
  const references = all.filter((reference): reference is Reference => reference?.name === name);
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

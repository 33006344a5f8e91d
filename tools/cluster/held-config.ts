import { createHash } from "node:crypto";
import type { V1Container, V1PodSpec } from "@kubernetes/client-node";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { configMaps, secrets, type Wire } from "../../functions/platform/kubernetes/resources.ts";
import { type Parsed, parsed, refused } from "../../functions/platform/parsing.ts";

export const HELD_CONFIG = "stand-in.k8spatterns.io/held-config";

/** A Pod's annotations hold 256 KiB in all, and one ConfigMap value can be four times that. */
const LONGEST_PLAIN_VALUE = 4096;

/** One use of a ConfigMap or Secret by a Pod. */
interface Use {
  kind: "configmap" | "secret";
  name: string | undefined;
  optional: boolean | undefined;
  /** All of them, if unset. */
  keys?: string[] | undefined;
  /** The environment variable that a key becomes. */
  variable?: (key: string) => string;
}

/**
 * What a Pod read at its start, keyed `configmap/NAME/KEY`, `secret/NAME/KEY` and `env/VAR`. Undefined
 * until it has started. Values from Secrets, and very long ones, are given as `hashed` gives them.
 */
export function heldConfig(pod: {
  metadata?: { annotations?: Record<string, string> };
}): Record<string, string> | undefined {
  const text = pod.metadata?.annotations?.[HELD_CONFIG];
  return text === undefined ? undefined : JSON.parse(text);
}

export function hashed(value: string | Buffer): string {
  return `sha256:${createHash("sha256").update(value).digest("hex")}`;
}

/** Reads from the API what a kubelet would give these containers now, or says what they must wait for. */
export async function readConfig(
  kubernetes: Kubernetes,
  namespace: string | undefined,
  spec: Wire<V1PodSpec>,
): Promise<Parsed<Record<string, string>>> {
  const containers = [...(spec.initContainers ?? []), ...spec.containers];
  const objects = new Map<string, Map<string, string> | undefined>();
  const held: Record<string, string> = {};
  for (const use of [...volumeUses(spec), ...containers.flatMap(environmentUses)]) {
    if (!use.name) continue;
    const id = `${use.kind}/${use.name}`;
    if (!objects.has(id)) objects.set(id, await readValues(kubernetes, use.kind, namespace, use.name));
    const values = objects.get(id);
    if (!values && !use.optional) return refused(`${use.kind} "${use.name}" not found`);
    for (const key of use.keys ?? values?.keys() ?? []) {
      const value = values?.get(key);
      if (value !== undefined) {
        held[`${id}/${key}`] = value;
        if (use.variable) held[`env/${use.variable(key)}`] = value;
      } else if (!use.optional) return refused(`couldn't find key ${key} in ${id}`);
    }
  }
  for (const { name, value, valueFrom } of containers.flatMap(({ env }) => env ?? [])) {
    if (!valueFrom) held[`env/${name}`] = value ?? "";
  }
  return parsed(held);
}

async function readValues(
  kubernetes: Kubernetes,
  kind: Use["kind"],
  namespace: string | undefined,
  name: string,
): Promise<Map<string, string> | undefined> {
  if (kind === "secret") {
    const secret = await kubernetes.get(secrets(namespace, name));
    const entries = Object.entries(secret?.data ?? {});
    return secret && new Map(entries.map(([key, value]) => [key, hashed(Buffer.from(value, "base64"))]));
  }
  const configMap = await kubernetes.get(configMaps(namespace, name));
  const entries = Object.entries({ ...configMap?.data, ...configMap?.binaryData });
  return (
    configMap &&
    new Map(entries.map(([key, value]) => [key, value.length > LONGEST_PLAIN_VALUE ? hashed(value) : value]))
  );
}

function volumeUses({ volumes = [] }: Wire<V1PodSpec>): Use[] {
  return volumes
    .flatMap(({ configMap, secret, projected }) => [
      { configMap, secret: secret && { ...secret, name: secret.secretName } },
      ...(projected?.sources ?? []),
    ])
    .flatMap(({ configMap, secret }): Use[] => {
      const source = configMap ?? secret;
      if (!source) return [];
      const { name, optional, items } = source;
      return [
        { kind: configMap ? "configmap" : "secret", name, optional, keys: items?.map(({ key }) => key) },
      ];
    });
}

/** `env` comes last because it overrides `envFrom`. */
function environmentUses({ envFrom = [], env = [] }: Wire<V1Container>): Use[] {
  const whole = envFrom.map(({ configMapRef, secretRef, prefix = "" }): Use => {
    const { name, optional } = configMapRef ?? secretRef ?? {};
    return { kind: configMapRef ? "configmap" : "secret", name, optional, variable: (key) => prefix + key };
  });
  const single = env.flatMap(({ name: variable, valueFrom }): Use[] => {
    const source = valueFrom?.configMapKeyRef ?? valueFrom?.secretKeyRef;
    if (!source) return [];
    const kind = valueFrom?.configMapKeyRef ? "configmap" : "secret";
    return [
      { kind, name: source.name, optional: source.optional, keys: [source.key], variable: () => variable },
    ];
  });
  return [...whole, ...single];
}

import type { ObjectKind, ObjectRef } from "../functions/config-watcher/api.ts";
import { type Connection, loadConnection } from "../functions/platform/kubernetes/kubeconfig.ts";
import { isObjectName } from "../functions/platform/kubernetes/object-names.ts";
import { quote } from "../functions/platform/printable.ts";
import { UsageError } from "./exit.ts";
import type { Format } from "./output.ts";

/** The flags that commands share. */
export interface Options {
  namespace?: string | undefined;
  allNamespaces?: boolean | undefined;
  stateNamespace?: string | undefined;
  context?: string | undefined;
  kubeconfig?: string | undefined;
  output?: Format | undefined;
}

export function connectionOf({ kubeconfig = process.env.KUBECONFIG, context }: Options): Connection {
  return loadConnection({ kubeconfig, context });
}

const KINDS = new Map<string, ObjectKind>([
  ["cm", "ConfigMap"],
  ["configmap", "ConfigMap"],
  ["configmaps", "ConfigMap"],
  ["secret", "Secret"],
  ["secrets", "Secret"],
]);

export type Named = Pick<ObjectRef, "kind" | "name">;

/** `NAME`, `configmap/NAME` or `secret/NAME`. */
export function parseName(text: string): Named {
  const slash = text.indexOf("/");
  const kind = slash < 0 ? "ConfigMap" : KINDS.get(text.slice(0, slash).toLowerCase());
  const name = text.slice(slash + 1);
  if (kind && isObjectName(name)) return { kind, name };
  throw new UsageError(
    `${quote(text)} names no ConfigMap or Secret. Write NAME, configmap/NAME or secret/NAME.`,
  );
}

/** As kubectl prints it, and as `parseName` reads it. */
export function formatName({ kind, name }: { kind: string; name: string }): string {
  return `${kind.toLowerCase()}/${name}`;
}

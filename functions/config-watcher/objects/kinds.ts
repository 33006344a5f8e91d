import type { V1ConfigMap } from "@kubernetes/client-node";
import { type Addresser, addressOf } from "../../platform/kubernetes/resources.ts";
import type { ObjectKind } from "../model.ts";
import { configMap } from "./config-map.ts";
import { secret } from "./secret.ts";
import type { WatchedKind } from "./watched-kind.ts";

export const OBJECT_KINDS: Record<ObjectKind, WatchedKind> = { ConfigMap: configMap, Secret: secret };

export type ConfigObject = Pick<V1ConfigMap, "data" | "binaryData" | "immutable">;

export function objectsOf(kind: ObjectKind): Addresser<ConfigObject> {
  return (namespace, name) => addressOf(OBJECT_KINDS[kind].type, namespace, name);
}

export function isConfidential({ kind }: { kind: ObjectKind }): boolean {
  return OBJECT_KINDS[kind].isConfidential;
}

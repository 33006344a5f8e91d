import type { V1Node } from "@kubernetes/client-node";
import { addresser, type Addresser, type Stored } from "./resources.ts";

export const nodes: Addresser<V1Node> = addresser("v1", "nodes");

export function isNodeReady({ status }: Stored<V1Node>): boolean {
  return status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false;
}

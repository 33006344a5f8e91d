import type { V1Namespace } from "@kubernetes/client-node";
import { addresser, type Addresser } from "./resources.ts";

export const namespaces: Addresser<V1Namespace> = addresser("v1", "namespaces");

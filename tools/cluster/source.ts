import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import type { Feed } from "../../functions/platform/source/requests.ts";
import { FEEDS } from "../cli/feeds.ts";
import { goJson, type SourceMode } from "./source-request.ts";
import * as builtIn from "../../functions/platform/source/source.ts";

export { type Delivery, sendPing, type Source } from "../../functions/platform/source/source.ts";
export { type SourceAction, type SourceMode, sourceRequest } from "./source-request.ts";

export interface SourceOptions extends Omit<builtIn.SourceOptions, keyof Feed> {
  /** `ConfigMap` if unset. */
  kind?: keyof typeof FEEDS | undefined;
  /** As in the manifests if unset. */
  mode?: SourceMode | undefined;
}

/** Stands in for an ApiServerSource: the built-in source, with its JSON escaped as Go does it. */
export function startSource(
  kubernetes: Kubernetes,
  { kind = "ConfigMap", mode = FEEDS[kind].mode, ...options }: SourceOptions,
): Promise<builtIn.Source> {
  return builtIn.startSource(kubernetes, { ...options, type: FEEDS[kind].type, mode, serialize: goJson });
}

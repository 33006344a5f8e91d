import {
  changeRequest,
  type SourceAction,
  type SourceMode,
  type SourceRequest,
} from "../../functions/platform/source/requests.ts";
import { FEEDS } from "../../cli/feeds.ts";

export { pingRequest } from "../../functions/platform/source/requests.ts";
export type { SourceAction, SourceMode, SourceRequest };

export interface SourceObject {
  apiVersion?: string | undefined;
  /** `ConfigMap` if unset, as it is in the items of a list. */
  kind?: string | undefined;
  metadata: { name: string; namespace?: string | undefined };
}

/** What Knative's adapter sends about a ConfigMap or Secret. A test may claim any other kind or version for it. */
export function sourceRequest<T extends SourceObject>(
  action: SourceAction,
  object: T,
  mode: SourceMode,
): SourceRequest {
  const { apiVersion = "v1", kind = "ConfigMap" } = object;
  const { namespace = "default" } = object.metadata;
  const type = { ...FEEDS[kind === "Secret" ? kind : "ConfigMap"].type, apiVersion, kind };
  const placed = { ...object, metadata: { ...object.metadata, namespace } };
  return changeRequest(action, placed, { type, mode, serialize: goJson });
}

/** Go escapes these characters, which is how a 1 MiB ConfigMap can become a 6 MiB request. */
export function goJson(value: object): string {
  return JSON.stringify(value).replace(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

import { CloudEvent, HTTP } from "cloudevents";
import type { WatchEvent } from "../kubernetes/client.ts";
import type { ResourceType } from "../kubernetes/resources.ts";

export type SourceAction = "add" | "update" | "delete";
export type SourceMode = "Resource" | "Reference";

export interface SourceRequest {
  headers: Record<string, string>;
  body: string;
}

export interface SourceObject {
  metadata: { name: string; namespace?: string | undefined };
}

/** What a source watches, and what it sends of each object. */
export interface Feed {
  type: ResourceType;
  mode: SourceMode;
  /** `JSON.stringify` if unset. */
  serialize?: (data: object) => string;
}

export function actionOf(change: WatchEvent<unknown>["type"]): SourceAction {
  return change === "ADDED" ? "add" : change === "DELETED" ? "delete" : "update";
}

export function eventTypeOf(mode: SourceMode, action: SourceAction): string {
  return `dev.knative.apiserver.${mode === "Resource" ? "resource" : "ref"}.${action}`;
}

/** The binary-mode CloudEvent that an ApiServerSource sends about an object. */
export function changeRequest(
  action: SourceAction,
  object: SourceObject,
  { type: { apiVersion, kind, plural }, mode, serialize = JSON.stringify }: Feed,
): SourceRequest {
  const { name, namespace } = object.metadata;
  const headers = headersOf({
    type: eventTypeOf(mode, action),
    source: "https://kubernetes.default.svc",
    subject: `/apis/${apiVersion}${namespace ? `/namespaces/${namespace}` : ""}/${plural}/${name}`,
    datacontenttype: "application/json",
    apiversion: apiVersion,
    kind,
    name,
    ...(namespace && { namespace }),
  });
  const data = mode === "Resource" ? { ...object, apiVersion, kind } : { kind, namespace, name, apiVersion };
  return { headers, body: serialize(data) };
}

/** A PingSource with no data sends neither a body nor a content type. */
export function pingRequest(): SourceRequest {
  const source = "/apis/v1/namespaces/default/pingsources/built-in";
  const { "content-type": _none, ...headers } = headersOf({ type: "dev.knative.sources.ping", source });
  return { headers, body: "" };
}

function headersOf(attributes: Record<string, string>): Record<string, string> {
  return HTTP.binary(new CloudEvent(attributes)).headers as Record<string, string>;
}

import { randomUUID } from "node:crypto";

export type SourceAction = "add" | "update" | "delete";
export type SourceMode = "Resource" | "Reference";

export interface SourceRequest {
  headers: Record<string, string>;
  body: string;
}

export interface SourceObject {
  apiVersion?: string | undefined;
  /** `ConfigMap` if unset, as it is in the items of a list. */
  kind?: string | undefined;
  metadata: { name: string; namespace?: string | undefined };
}

/** The binary-mode CloudEvent that an ApiServerSource sends about an object. */
export function sourceRequest<T extends SourceObject>(
  action: SourceAction,
  object: T,
  mode: SourceMode,
): SourceRequest {
  const { apiVersion = "v1", kind = "ConfigMap" } = object;
  const { name, namespace = "default" } = object.metadata;
  const type = `dev.knative.apiserver.${mode === "Resource" ? "resource" : "ref"}.${action}`;
  return {
    headers: {
      ...envelope(type, "https://kubernetes.default.svc"),
      "ce-apiversion": apiVersion,
      "ce-kind": kind,
      "ce-name": name,
      "ce-namespace": namespace,
      "ce-subject": `/apis/${apiVersion}/namespaces/${namespace}/${kind.toLowerCase()}s/${name}`,
      "content-type": "application/json",
      "kn-namespace": namespace,
    },
    body: goJson(
      mode === "Resource" ? { ...object, apiVersion, kind } : { kind, namespace, name, apiVersion },
    ),
  };
}

/** A PingSource with no data sends neither a body nor a content type. */
export function pingRequest(): SourceRequest {
  const source = "/apis/v1/namespaces/default/pingsources/config-watcher";
  return { headers: envelope("dev.knative.sources.ping", source), body: "" };
}

function envelope(type: string, source: string): Record<string, string> {
  return {
    "ce-specversion": "1.0",
    "ce-id": randomUUID(),
    "ce-type": type,
    "ce-source": source,
    "ce-time": new Date().toISOString(),
  };
}

/** Go escapes these characters, which is how a 1 MiB ConfigMap can become a 6 MiB request. */
function goJson(value: object): string {
  return JSON.stringify(value).replace(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

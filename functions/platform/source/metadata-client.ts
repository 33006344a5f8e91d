import type { KubeConfig } from "@kubernetes/client-node";
import type { OutgoingHttpHeaders } from "node:http";
import { type ClientOptions, Kubernetes } from "../kubernetes/client.ts";
import type { Connection } from "../kubernetes/kubeconfig.ts";

const METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

/** A client whose watches carry each object's metadata alone. Its lists must ask for `metadataOnly`. */
export function metadataClient(connection: Connection, options: ClientOptions): Kubernetes {
  const config = Object.create(connection.config) as KubeConfig;
  config.applyToHTTPSOptions = async (request) => {
    await connection.config.applyToHTTPSOptions(request);
    const headers = request.headers as OutgoingHttpHeaders;
    if (headers.accept === "application/json") headers.accept = METADATA;
  };
  return Kubernetes.connect({ ...connection, config }, options);
}

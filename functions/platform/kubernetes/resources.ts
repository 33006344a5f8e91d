import type {
  EventsV1Event,
  V1ConfigMap,
  V1Lease,
  V1ObjectMeta,
  V1Pod,
  V1Secret,
} from "@kubernetes/client-node";

/** One of client-node's models as it is on the wire, where times are strings. */
export type Wire<T> = T extends Date
  ? string
  : T extends (infer Item)[]
    ? Wire<Item>[]
    : T extends object
      ? { [Key in keyof T]: Wire<T[Key]> }
      : T;

export type Metadata = Wire<V1ObjectMeta> & {
  name: string;
  uid: string;
  resourceVersion: string;
  creationTimestamp: string;
};

/** An object as the API server returns it. */
export type Stored<T = object> = Omit<Wire<T>, "metadata"> & { metadata: Metadata };

/** A collection, or with `name` one object. Without `namespace` it spans the cluster. */
export interface Address<T = object> {
  apiVersion: string;
  plural: string;
  namespace?: string | undefined;
  name?: string | undefined;
  subresource?: string | undefined;
  /** Never set. It carries the type of the objects found here. */
  model?: T;
}

/** A kind of object. Its plural and scope are stated, since neither can be told from its name. */
export interface ResourceType {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

export interface ObjectRef {
  kind: string;
  /** Undefined for a cluster-scoped kind. */
  namespace?: string | undefined;
  name: string;
}

/** `ConfigMap/shop/webapp-config` */
export function keyOf({ kind, namespace, name }: ObjectRef): string {
  return `${kind}/${namespace ?? ""}/${name}`;
}

/** `Deployment webapp` */
export function describe({ kind, name }: ObjectRef): string {
  return `${kind} ${name}`;
}

export function addressOf<T = object>(type: ResourceType, namespace?: string, name?: string): Address<T> {
  return addresser<T>(type.apiVersion, type.plural)(type.namespaced ? namespace : undefined, name);
}

export type Addresser<T> = (namespace?: string, name?: string) => Address<T>;

export function addresser<T = object>(apiVersion: string, plural: string): Addresser<T> {
  return (namespace, name) => ({ apiVersion, plural, namespace, name });
}

/** For kinds whose plural follows the usual rules, as all that this project touches do. */
export function ofKind<T = object>(apiVersion: string, kind: string): Addresser<T> {
  return addresser(apiVersion, `${kind.toLowerCase().replace(/y$/, "ie").replace(/s$/, "se")}s`);
}

export const pods: Addresser<V1Pod> = addresser("v1", "pods");
export const configMaps: Addresser<V1ConfigMap> = addresser("v1", "configmaps");
export const secrets: Addresser<V1Secret> = addresser("v1", "secrets");
export const leases: Addresser<V1Lease> = addresser("coordination.k8s.io/v1", "leases");
export const events: Addresser<EventsV1Event> = addresser("events.k8s.io/v1", "events");

export function pathOf({ apiVersion, plural, namespace, name, subresource }: Address<unknown>): string {
  const segments = [...(namespace === undefined ? [] : ["namespaces", namespace]), plural, name, subresource];
  const encoded = segments.filter((segment) => segment !== undefined).map(encodeSegment);
  return `${apiVersion.includes("/") ? "/apis" : "/api"}/${apiVersion}/${encoded.join("/")}`;
}

function encodeSegment(segment: string): string {
  // An empty name would address the whole collection, and dots its parent.
  if (/^\.{0,2}$/.test(segment)) throw new Error(`"${segment}" cannot name a Kubernetes object.`);
  return encodeURIComponent(segment);
}

/** As `kubectl auth can-i` spells it: `pods/eviction`, `deployments.apps`. */
export function resourceName({ apiVersion, plural, subresource }: Address<unknown>): string {
  const group = apiVersion.includes("/") ? `.${apiVersion.split("/")[0]}` : "";
  return `${plural}${group}${subresource ? `/${subresource}` : ""}`;
}

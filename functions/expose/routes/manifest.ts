import { isDeepStrictEqual } from "node:util";
import { shortHash } from "../../platform/hash.ts";
import type { Metadata } from "../../platform/kubernetes/resources.ts";
import { type Exposure, OWNER, type Route, type Rules, SERVICE } from "../model.ts";
import { routeKindOf } from "./kinds.ts";

const MANAGED_BY = "app.kubernetes.io/managed-by";
/** A hash of the route's own name. A copy under another name has all our other marks, and is not ours. */
const ORIGINAL = "k8spatterns.io/route";
const FOR_SERVICE = "k8spatterns.io/service";
/** The keys that we set, so that we can remove those and keep what others have added. */
const OWN_KEYS = "k8spatterns.io/managedAnnotations";

export interface RouteManifest {
  apiVersion: string;
  kind: Route["kind"];
  metadata: Partial<Metadata> & { name: string };
  spec: object;
}

/** Selects the routes that may be ours: all of them, or one Service's. */
export function routeSelector(service?: string): string {
  return `${MANAGED_BY}=${OWNER}${service === undefined ? "" : `,${FOR_SERVICE}=${service}`}`;
}

/** The Service that we wrote a route for. Undefined if the route is not ours. */
export function ownerOf({ metadata }: Route): { name: string; uid: string } | undefined {
  const { labels = {}, ownerReferences = [] } = metadata;
  if (labels[MANAGED_BY] !== OWNER || labels[ORIGINAL] !== shortHash(metadata.name, 10)) return undefined;
  return ownerReferences.find(
    ({ apiVersion, kind, name, controller }) =>
      controller &&
      apiVersion === SERVICE.apiVersion &&
      kind === SERVICE.kind &&
      name === labels[FOR_SERVICE],
  );
}

/** With `current` it carries that version, so that writing it is a compare-and-swap. */
export function manifestOf(exposure: Exposure, rules: Rules, current: Route | undefined): RouteManifest {
  const kind = routeKindOf(rules);
  const { namespace, name, uid } = exposure.service;
  const own = kind.annotations(exposure, rules);
  const ownKeys = Object.keys(own).sort().join();
  const { [OWN_KEYS]: earlier = "", ...present } = current?.metadata.annotations ?? {};
  const others = Object.entries(present).filter(([key]) => !earlier.split(",").includes(key));
  return {
    apiVersion: kind.type.apiVersion,
    kind: kind.type.kind,
    metadata: {
      // `blockOwnerDeletion` would take a right to write the Service's finalizers.
      ownerReferences: [{ apiVersion: SERVICE.apiVersion, kind: SERVICE.kind, name, uid, controller: true }],
      ...current?.metadata,
      namespace,
      name: exposure.name,
      labels: {
        ...current?.metadata.labels,
        [MANAGED_BY]: OWNER,
        [FOR_SERVICE]: name,
        [ORIGINAL]: shortHash(exposure.name, 10),
      },
      annotations: { ...Object.fromEntries(others), ...own, ...(ownKeys && { [OWN_KEYS]: ownKeys }) },
    },
    spec: kind.spec(exposure, rules, current?.spec),
  };
}

export function isUpToDate(route: Route, { metadata, spec }: RouteManifest): boolean {
  return isDeepStrictEqual([route.spec, route.metadata.annotations ?? {}], [spec, metadata.annotations]);
}

import { covers } from "../platform/controller/scope.ts";
import { sourcesOf } from "../platform/controller/sweep.ts";
import type { Kubernetes } from "../platform/kubernetes/client.ts";
import { failedWith } from "../platform/kubernetes/errors.ts";
import { namespaces } from "../platform/kubernetes/namespaces.ts";
import { addressOf } from "../platform/kubernetes/resources.ts";
import { matches } from "../platform/kubernetes/selector.ts";
import { isSameMatch, subjectOf } from "./analyze/claims.ts";
import { possibleOwners } from "./analyze/host-owners.ts";
import { type Intent, readIntent } from "./analyze/intent.ts";
import { isNamedLike, isRival, type Observed } from "./analyze/plan.ts";
import { type ClaimList, ClaimStore } from "./claim-store.ts";
import { type Exposure, type Named, type Route, type Service, SERVICE } from "./model.ts";
import { matchesOf, ROUTE_KINDS, routeKindOf } from "./routes/kinds.ts";
import { ownerOf, routeSelector } from "./routes/manifest.ts";
import type { RouteKind } from "./routes/route-kind.ts";
import type { Settings } from "./settings.ts";

export type Snapshot = Observed & { claims: Map<string, ClaimList> };

/** Undefined for a Service that is not this install's to act on. */
export async function observe(
  kubernetes: Kubernetes,
  ref: Named,
  settings: Settings,
): Promise<Snapshot | undefined> {
  const store = new ClaimStore(kubernetes, settings.stateNamespace);
  const [labelled, lists] = await Promise.all([
    listOwnRoutes(kubernetes, ref.namespace, ref.name, settings),
    store.list(ref),
  ]);
  // Read last. An instance that saw an older Service then also holds older versions of the rest, and its writes fail.
  const service = await readService(kubernetes, ref);
  if (service && !isInCharge(service, settings)) return undefined;

  const intent = intentOf(service, settings);
  const claims = new Map(lists.map((list) => [list.subject, list]));
  const observed = { ref, service, intent, routes: labelled, claims };
  if (intent.is !== "on") return observed;

  const { exposure } = intent;
  const subject = subjectOf(exposure);
  if (!claims.has(subject)) claims.set(subject, await store.read(subject));
  const isServed = labelled.some((route) => matchesOf(route).some((match) => isSameMatch(match, exposure)));
  const [occupant, rival, hostOwner] = await Promise.all([
    findOccupant(kubernetes, exposure, labelled, settings),
    isServed ? undefined : findRival(kubernetes, exposure, settings),
    findHostOwner(exposure, settings, (name) => namespaceExists(kubernetes, name)),
  ]);
  return { ...observed, occupant, rival, hostOwner };
}

/** `www.eu.example.com` is anyone's, unless there is a watched namespace `eu`. */
export async function findHostOwner(
  { host, service }: Exposure,
  settings: Settings,
  exists: (namespace: string) => Promise<boolean>,
): Promise<string | undefined> {
  for (const namespace of host === undefined ? [] : possibleOwners(host, service.namespace, settings))
    if (covers(settings.scope, namespace) && (await exists(namespace))) return namespace;
  return undefined;
}

/** One that we may not read counts, so that a missing right gives nobody another's host. */
export async function namespaceExists(kubernetes: Kubernetes, name: string): Promise<boolean> {
  try {
    return (await kubernetes.get(namespaces(undefined, name))) !== undefined;
  } catch (error) {
    if (failedWith(error, "forbidden")) return true;
    throw error;
  }
}

export function readService(
  kubernetes: Kubernetes,
  { namespace, name }: Named,
): Promise<Service | undefined> {
  return kubernetes.get(addressOf<Service>(SERVICE, namespace, name));
}

export function intentOf(service: Service | undefined, settings: Settings): Intent {
  return service && !service.metadata.deletionTimestamp
    ? readIntent(service, settings)
    : { is: "off", problems: [] };
}

/** `kubectl delete --cascade=orphan` asks for the route to stay. */
function isInCharge({ metadata }: Service, { labels }: Settings): boolean {
  return (
    matches(labels, metadata.labels) &&
    !(metadata.deletionTimestamp && metadata.finalizers?.includes("orphan"))
  );
}

/** Of both kinds, since EXPOSE_GATEWAY may have changed. The kind that is not in use may be forbidden. */
export async function listOwnRoutes(
  kubernetes: Kubernetes,
  namespace: string | undefined,
  service: string | undefined,
  settings: Settings,
): Promise<Route[]> {
  const lists = Object.values(ROUTE_KINDS).map(async (kind) => {
    const routes: Route[] = [];
    const isOptional = kind !== routeKindOf(settings);
    for await (const route of eachRoute(kubernetes, kind, namespace, isOptional, routeSelector(service)))
      if (ownerOf(route)) routes.push(route);
    return routes;
  });
  return (await Promise.all(lists)).flat();
}

async function findOccupant(
  kubernetes: Kubernetes,
  { service, name }: Exposure,
  own: Route[],
  settings: Settings,
): Promise<Route | undefined> {
  const { type } = routeKindOf(settings);
  if (own.some((route) => isNamedLike(route, type.kind, name))) return undefined;
  const found = await kubernetes.get(addressOf(type, service.namespace, name));
  const route = found && { ...found, kind: type.kind };
  // Another instance has just written it. Our own create then conflicts, and the reconcile begins again.
  return route && ownerOf(route)?.name !== service.name ? route : undefined;
}

/** No selector finds a host, so this reads every route in scope. It is needed only before a host is first served. */
async function findRival(
  kubernetes: Kubernetes,
  exposure: Exposure,
  settings: Settings,
): Promise<Route | undefined> {
  const kind = routeKindOf(settings);
  for (const { namespace } of sourcesOf([kind.type], settings.scope)) {
    // One namespace that lacks its Role must not hold up the others. The sweep reports it.
    for await (const route of eachRoute(kubernetes, kind, namespace, true))
      if (isRival(route, exposure, settings)) return route;
  }
  return undefined;
}

async function* eachRoute(
  kubernetes: Kubernetes,
  { type }: RouteKind,
  namespace: string | undefined,
  isOptional: boolean,
  labelSelector?: string,
): AsyncGenerator<Route> {
  try {
    for await (const { items } of kubernetes.pages(addressOf(type, namespace), { labelSelector }))
      yield* items.map((item) => ({ ...item, kind: type.kind }));
  } catch (error) {
    // A kind whose CRD is not installed has no objects.
    if (!failedWith(error, "notFound") && !(isOptional && failedWith(error, "forbidden"))) throw error;
  }
}

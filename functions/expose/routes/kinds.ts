import type { Match, Route, Rules } from "../model.ts";
import { HTTP_ROUTE } from "./http-route.ts";
import { INGRESS } from "./ingress.ts";
import type { RouteKind } from "./route-kind.ts";

export const ROUTE_KINDS: Record<Route["kind"], RouteKind> = { Ingress: INGRESS, HTTPRoute: HTTP_ROUTE };

/** The kind that these settings write. */
export function routeKindOf({ gateway }: Pick<Rules, "gateway">): RouteKind {
  return gateway ? HTTP_ROUTE : INGRESS;
}

export function matchesOf(route: Route): Match[] {
  return ROUTE_KINDS[route.kind].matches(route);
}

import type { Route, Rules } from "../model.ts";
import type { RouteKind } from "./route-kind.ts";

const GROUP = "gateway.networking.k8s.io";

interface ParentRef {
  group?: string;
  kind?: string;
  namespace?: string | undefined;
  name?: string | undefined;
}

interface HttpRouteSpec {
  parentRefs?: ParentRef[];
  hostnames?: string[];
  rules?: { matches?: { path?: { type: string; value: string } }[]; backendRefs?: object[] }[];
}

interface HttpRouteStatus {
  parents?: {
    parentRef: ParentRef;
    conditions?: {
      type: string;
      status: string;
      reason: string;
      message: string;
      observedGeneration?: number;
    }[];
  }[];
}

export const HTTP_ROUTE: RouteKind<HttpRouteSpec> = {
  type: { apiVersion: `${GROUP}/v1`, kind: "HTTPRoute", plural: "httproutes", namespaced: true },

  spec: ({ service, host, path, port }, { gateway }) => ({
    parentRefs: [{ group: GROUP, kind: "Gateway", ...gateway }],
    ...(host && { hostnames: [host] }),
    rules: [
      {
        matches: [{ path: { type: "PathPrefix", value: path } }],
        backendRefs: [{ group: "", kind: "Service", name: service.name, port, weight: 1 }],
      },
    ],
  }),

  annotations: ({ annotations }) => annotations,

  matches({ spec }) {
    // A rule with no backend is most often the redirect to HTTPS, which shares its host with the real route.
    const paths = (spec?.rules ?? [])
      .filter(({ backendRefs = [] }) => backendRefs.length > 0)
      .flatMap(({ matches = [{}] }) => matches.map(({ path }) => path?.value ?? "/"));
    const hosts = spec?.hostnames?.length ? spec.hostnames : [undefined];
    return hosts.flatMap((host) => paths.map((path) => ({ host, path })));
  },

  sharesEntrance: (route, rules) =>
    (route.spec?.parentRefs ?? []).some((parent) => isOurGateway(parent, route, rules)),

  acceptance(route, rules) {
    const { generation = 0, creationTimestamp, managedFields = [] } = route.metadata;
    // A condition on an older generation is about a spec that has since been replaced.
    const conditions = ((route.status as HttpRouteStatus | undefined)?.parents ?? [])
      .filter(({ parentRef }) => isOurGateway(parentRef, route, rules))
      .flatMap((parent) => parent.conditions ?? [])
      .filter(({ observedGeneration = generation }) => observedGeneration >= generation);
    const refusal = conditions.find(
      ({ type, status }) => ["Accepted", "ResolvedRefs"].includes(type) && status === "False",
    );
    if (refusal) return { is: "refused", why: [refusal.reason, refusal.message].filter(Boolean).join(": ") };
    if (conditions.some(({ type, status }) => type === "Accepted" && status === "True"))
      return { is: "accepted" };
    const writes = managedFields.flatMap(({ subresource, time }) => (subresource || !time ? [] : time));
    return { is: "unanswered", askedAt: Math.max(...[creationTimestamp, ...writes].map(Date.parse)) };
  },
};

function isOurGateway(
  { kind = "Gateway", namespace, name }: ParentRef,
  { metadata }: Route,
  { gateway }: Rules,
): boolean {
  return (
    kind === "Gateway" && name === gateway?.name && (namespace ?? metadata.namespace) === gateway?.namespace
  );
}

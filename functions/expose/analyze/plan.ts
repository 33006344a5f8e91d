import type { Event } from "../../platform/controller/controller.ts";
import { covers, type Scope } from "../../platform/controller/scope.ts";
import { SECOND } from "../../platform/duration.ts";
import {
  type Claim,
  type Exposure,
  isSameObject,
  type Match,
  type Named,
  type Route,
  type Rules,
  type Service,
} from "../model.ts";
import { matchesOf, routeKindOf } from "../routes/kinds.ts";
import { isUpToDate, manifestOf, ownerOf, type RouteManifest } from "../routes/manifest.ts";
import { collides, grant, isClaimOf, isSameMatch, join, subjectOf } from "./claims.ts";
import * as events from "./events.ts";
import { possibleOwners } from "./host-owners.ts";
import type { Intent } from "./intent.ts";

/** How long a Gateway may take to answer, or a route to go, before that is worth a Warning. */
export const PATIENCE = 30 * SECOND;
const POLL = 2 * SECOND;

export interface Observed {
  ref: Named;
  service: Service | undefined;
  intent: Intent;
  /** Those that we wrote for a Service of this name. */
  routes: Route[];
  /** Has the wanted name, and is not among `routes`. */
  occupant?: Route | undefined;
  /** Serves the wanted host or path for someone else. */
  rival?: Route | undefined;
  /** Another namespace, which has the wanted host among its default hosts. */
  hostOwner?: string | undefined;
  /** The lists that the Service is in or wants to be in, by their subjects. */
  claims: ReadonlyMap<string, { claims: Claim[] }>;
}

export type Step =
  | { action: "claim"; subject: string; claims: Claim[] }
  | { action: "write"; manifest: RouteManifest }
  | { action: "delete"; route: Route };

export interface Plan {
  outcome: "exposed" | "unexposed" | "invalid" | "held" | "pending";
  /** In order. A claim is taken before its route is written, and given up only after its route has gone. */
  steps: Step[];
  /** What is wrong, which is told at every reconcile. */
  warnings: Event[];
  /** How things stand after the steps, which is told when something has changed. */
  news: Event[];
  requeueAt?: number | undefined;
}

/** What becomes of the routes, before the claims are brought into line with that. */
interface Decision extends Partial<Omit<Plan, "outcome" | "steps">> {
  outcome: Plan["outcome"];
  write?: RouteManifest | undefined;
  /** Our routes that are still there afterwards, unchanged. */
  keep: Route[];
  /** The place that the Service holds or waits for. */
  line?: { wanted: Match; claims: Claim[] };
}

export function analyze(observed: Observed, rules: Rules & { scope: Scope }, now: number): Plan {
  const { ref, service, intent } = observed;
  const present = observed.routes.filter(({ metadata }) => !metadata.deletionTimestamp);
  // The garbage collector may be about to delete the route of an earlier Service of this name, so none is reused.
  const live = present.filter(
    (route) => ownerOf(route)?.uid === service?.metadata.uid && !mustGiveWay(route, observed, rules),
  );
  const decision = intent.is === "on" ? decide(observed, intent, live, rules, now) : withdraw(intent, live);
  const { outcome, write, keep, line, warnings = [], news = [], requeueAt } = decision;

  const steps: Step[] = present
    .filter((route) => !live.includes(route))
    .map((route) => ({ action: "delete", route }));
  const lists = new Map([...observed.claims].map(([subject, { claims }]) => [subject, claims]));
  function store(subject: string, claims: Claim[]): void {
    if (JSON.stringify(claims) !== JSON.stringify(lists.get(subject) ?? []))
      steps.push({ action: "claim", subject, claims });
    lists.set(subject, claims);
  }

  if (line) store(subjectOf(line.wanted), line.claims);
  if (write) steps.push({ action: "write", manifest: write });
  for (const route of live)
    if (!keep.includes(route) && !(write && isNamedLike(route, write.kind, write.metadata.name)))
      steps.push({ action: "delete", route });
  const served = keep.flatMap(matchesOf);
  const isNeeded = (claim: Claim): boolean =>
    !isSameObject(claim, ref) ||
    (line !== undefined && isSameMatch(claim, line.wanted)) ||
    (claim.held && served.some((match) => isSameMatch(match, claim)));
  for (const [subject, claims] of lists)
    if (!claims.every(isNeeded)) store(subject, grant(claims.filter(isNeeded)));
  return { outcome, steps, warnings, news, requeueAt };
}

/** A route can be older than the namespace that its host belongs to. It stays until a Service there asks. */
function mustGiveWay(
  route: Route,
  { ref, claims: lists }: Observed,
  rules: Rules & { scope: Scope },
): boolean {
  return matchesOf(route).some(({ host }) => {
    if (host === undefined) return false;
    const others = (lists.get(host)?.claims ?? []).filter(
      ({ namespace }) => namespace !== ref.namespace && covers(rules.scope, namespace),
    );
    return others.some(({ namespace }) => possibleOwners(host, ref.namespace, rules).includes(namespace));
  });
}

function withdraw({ is, problems }: Exclude<Intent, { is: "on" }>, live: Route[]): Decision {
  const keep = is === "invalid" ? live : [];
  return {
    outcome: is === "invalid" ? "invalid" : "unexposed",
    keep,
    warnings: problems.length > 0 ? [events.invalid(problems, keep)] : [],
    news: keep.length < live.length ? [events.unexposed(live)] : [],
  };
}

function decide(
  { ref, routes, occupant, rival, hostOwner, claims: lists }: Observed,
  { exposure, ignored }: Extract<Intent, { is: "on" }>,
  live: Route[],
  rules: Rules & { scope: Scope },
  now: number,
): Decision {
  if (hostOwner)
    return { outcome: "held", keep: live, warnings: [events.hostKept(exposure, hostOwner, live)] };

  const { kind } = routeKindOf(rules).type;
  const blocker =
    occupant ??
    routes.find((route) => isNamedLike(route, kind, exposure.name) && route.metadata.deletionTimestamp);
  if (blocker) {
    const isLeaving = now < Date.parse(blocker.metadata.deletionTimestamp ?? "") + PATIENCE;
    if (!isLeaving) return { outcome: "held", keep: live, warnings: [events.nameTaken(blocker, live)] };
  }

  const wanted = { ...ref, host: exposure.host, path: exposure.path };
  // Nothing would ever give up a claim from a namespace that is no longer watched.
  const standing = (lists.get(subjectOf(wanted))?.claims ?? []).filter(({ namespace }) =>
    covers(rules.scope, namespace),
  );
  const line = { wanted, claims: join(standing, wanted) };
  if (!line.claims.some((claim) => claim.held && isClaimOf(claim, wanted))) {
    const holder = line.claims.find((claim) => claim.held && collides(claim, wanted));
    return { outcome: "held", keep: live, line, warnings: [events.hostClaimed(wanted, holder, live)] };
  }
  if (rival) {
    // The rival may be one of ours whose Lease was lost, and must be able to claim it again. So only the host's
    // owner takes a claim, which tells such a rival to give way.
    const owners = possibleOwners(wanted.host ?? "", rival.metadata.namespace ?? "", rules);
    const warnings = [events.hostServed(wanted, rival, live)];
    return { outcome: "held", keep: live, warnings, ...(owners.includes(ref.namespace) && { line }) };
  }
  if (blocker) return { outcome: "pending", keep: live, line, requeueAt: now + POLL };

  const decision = serve(exposure, live, rules, now);
  if (ignored.length > 0) decision.news = [...(decision.news ?? []), events.unsupported(ignored)];
  return { ...decision, line };
}

/** The Service has its name and its host. */
function serve(exposure: Exposure, live: Route[], rules: Rules, now: number): Decision {
  const kind = routeKindOf(rules);
  const current = live.find((route) => isNamedLike(route, kind.type.kind, exposure.name));
  const manifest = manifestOf(exposure, rules, current);
  const news = [events.exposed(exposure, rules)];
  // An earlier route goes on serving until the Gateway has accepted the one that replaces it.
  if (!current || !isUpToDate(current, manifest)) {
    return rules.gateway
      ? {
          outcome: "pending",
          write: manifest,
          keep: live.filter((route) => route !== current),
          news,
          requeueAt: now + POLL,
        }
      : { outcome: "exposed", write: manifest, keep: [], news };
  }

  const answer = kind.acceptance(current, rules);
  if (answer.is === "accepted") return { outcome: "exposed", keep: [current], news };
  if (answer.is === "unanswered" && now < answer.askedAt + PATIENCE)
    return { outcome: "pending", keep: live, requeueAt: now + POLL };
  const why = answer.is === "refused" ? answer.why : undefined;
  return { outcome: "held", keep: live, warnings: [events.notAccepted(current, why, rules)] };
}

export function isNamedLike(route: Route, kind: Route["kind"], name: string): boolean {
  return route.kind === kind && route.metadata.name === name;
}

/** Whether someone else's route stands in the way of an exposure. */
export function isRival(route: Route, { service, host, path }: Exposure, rules: Rules): boolean {
  const { namespace = "", deletionTimestamp } = route.metadata;
  if (deletionTimestamp || (namespace === service.namespace && ownerOf(route)?.name === service.name))
    return false;
  return (
    routeKindOf(rules).sharesEntrance(route, rules) &&
    matchesOf(route).some((match) =>
      collides({ ...match, namespace }, { host, path, namespace: service.namespace }),
    )
  );
}

import type { ResourceType } from "../../platform/kubernetes/resources.ts";
import type { Exposure, Match, Route, Rules } from "../model.ts";

/** Whether a route is in force. `askedAt` is when its spec was last written. */
export type Acceptance =
  { is: "accepted" } | { is: "refused"; why: string } | { is: "unanswered"; askedAt: number };

/** How an Ingress and an HTTPRoute differ. */
export interface RouteKind<Spec = object> {
  type: ResourceType & { kind: Route["kind"] };
  /** With the API's defaults filled in, so that it equals what is read back. */
  spec(exposure: Exposure, rules: Rules, current: Spec | undefined): Spec;
  annotations(exposure: Exposure, rules: Rules): Record<string, string>;
  matches(route: Route<Spec>): Match[];
  /** False if it is known to belong to another class or Gateway than ours, where the same host is no collision. */
  sharesEntrance(route: Route<Spec>, rules: Rules): boolean;
  acceptance(route: Route<Spec>, rules: Rules): Acceptance;
}

import { FIRST_CONTENT, type Situation, type Step } from "../situation.ts";

type App = Situation["app"];
type Amount = number | string;

export const HOSTNAME = "kubernetes.io/hostname";
export const OWN_PODS = { matchLabels: { app: "webapp" } };
export const HOST_PORT: App["container"] = { ports: [{ containerPort: 8080, hostPort: 8080 }] };

/** It allows 3 s, where the default allows 30, so that a Pod soon counts as broken. */
export const QUICK_PROBE: App["container"] = {
  readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 },
};

/** The old password stops working, and the new one arrives. */
export const REVOKED: Step[] = [{ podsOn: FIRST_CONTENT, become: "unready" }, { edit: "two" }];
export const BAD_THEN_FIX: Step[] = [{ edit: "crash" }, { edit: "two" }];
export const BAD_THEN_REVERT: Step[] = [{ edit: "crash" }, { edit: FIRST_CONTENT }];

/** A Deployment's `spec`. */
export function rolling(maxSurge: Amount, maxUnavailable: Amount): NonNullable<App["spec"]> {
  return { strategy: { rollingUpdate: { maxSurge, maxUnavailable } } };
}

export function onePerNode(matchLabelKeys?: string[]): App["podSpec"] {
  const term = { topologyKey: HOSTNAME, labelSelector: OWN_PODS, matchLabelKeys };
  return { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } };
}

/** Puts the group's name before each row's, so that `--only` can choose the group. */
export function group(title: string, rows: Situation[]): Situation[] {
  return rows.map((row) => ({ ...row, name: `${title}: ${row.name}` }));
}

import { verdictOn } from "../../functions/config-watcher/analyze/pods/verdict.ts";
import { withPhase } from "../../functions/config-watcher/analyze/workload/phase.ts";
import { readPolicy } from "../../functions/config-watcher/annotations/object.ts";
import { hashContent } from "../../functions/config-watcher/analyze/change/fingerprint.ts";
import { shortHash } from "../../functions/platform/hash.ts";
import { prefixed } from "../../tools/lab/tenant.ts";

export const NOW = Date.parse("2026-01-01T12:00:00Z");
export const LONG_AGO = NOW - 3_600_000;
export const REF = { kind: "ConfigMap", namespace: "shop", name: "webapp-config" } as const;
export const RULES: any = {
  scope: { everywhere: false, named: ["shop"] },
  labels: [],
  restartDelay: 0,
  reconnectDelay: 90_000,
  workloadAnnotations: false,
  dryRun: false,
};

/** Old, Ready and selected, unless `fields` say otherwise. */
export function pod(name, fields = {}): any {
  return {
    name,
    uid: shortHash(name, 32),
    resourceVersion: "1",
    createdAt: LONG_AGO,
    selected: true,
    controller: { apiVersion: "apps/v1", kind: "ReplicaSet", name: "web-1", uid: "web" },
    started: true,
    readySince: LONG_AGO,
    hasProbe: true,
    hasRun: true,
    startsBy: 0,
    ...fields,
  };
}

export function workload(spec: object | null = {}, kind = "Deployment"): any {
  const defaults = {
    desired: 4,
    maxUnavailable: { value: 1, percent: false },
    minReady: 0,
    firstOrdinal: 0,
    matchLabels: {},
    template: "first",
    references: [],
    policy: { skipRestart: false, problems: [] },
  };
  return {
    apiVersion: "apps/v1",
    kind,
    name: "web",
    uid: "web",
    spec: spec ? { ...defaults, ...spec } : undefined,
  };
}

export function policy(annotations = {}) {
  return readPolicy(prefixed(annotations) as any);
}

export function config(data, fields: any = {}): any {
  return {
    uid: "u1",
    resourceVersion: "10",
    createdAt: LONG_AGO,
    labels: {},
    annotatedLast: false,
    content: hashContent({ data }),
    ...fields,
    annotations: prefixed({ podDeleteSelector: "app=web", ...fields.annotations }),
  };
}

/** An object to enqueue, named `namespace/name`. It is due at once unless `fields` say otherwise. */
export function work(key, fields = {}): any {
  const [namespace, name] = key.split("/");
  return { ref: { kind: "ConfigMap", namespace, name }, requeueAt: 0, ...fields };
}

/** One workload's part in a restart for the change `c1`, with its phase. */
export function member({ pods, restart = {}, ...fields }: any, now = NOW): any {
  const changes = [{ id: "c1" }];
  const state = {
    ref: REF,
    wanted: "auto",
    strategy: "evict",
    policy: policy({ podDeleteSelector: "app=web" }),
    resourceVersion: "1",
    others: [],
    circumstances: {},
    skips: [],
    inputs: "first",
  };
  const sorted = {
    pods,
    stale: [],
    superseded: [],
    fresh: [],
    changes,
    missed: changes[0],
    change: "c1",
    ...state,
    ...fields,
  };
  const failing = sorted.fresh.filter((each) => verdictOn(each, sorted, now) === "failing");
  return withPhase({ ...sorted, failing, restart: { id: "c1", ...restart } }, now);
}

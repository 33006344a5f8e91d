import { verdictOn } from "../../functions/config-watcher/analyze/pods/verdict.ts";
import { withPhase } from "../../functions/config-watcher/analyze/workload/phase.ts";
import { readPolicy } from "../../functions/config-watcher/annotations/object.ts";
import { timelineOf } from "../../functions/config-watcher/analyze/change/timeline.ts";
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
    writes: new Map(),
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

const CHANGED: any = {
  fingerprint: {},
  versions: [
    { id: "c0", changed: [], at: LONG_AGO, seenAt: LONG_AGO },
    { id: "c1", at: LONG_AGO, seenAt: LONG_AGO, from: { at: LONG_AGO } },
  ],
  settledUpTo: "c0",
  restart: { state: "restarting", progressAt: LONG_AGO },
};

/** A trial of the version `c1`, on a workload that was whole. */
export function trial(fields = {}): any {
  return { version: "c1", startedAt: NOW, unavailableBefore: 0, ...fields };
}

/** One workload's part in a restart for the version `c1`, with its trial and its phase. */
export function workloadRestart({ workload: own = workload(), pods, ...fields }: any, now = NOW): any {
  const timeline = timelineOf(CHANGED, {});
  const state = {
    ...own,
    ref: REF,
    wanted: "auto",
    strategy: "evict",
    constraints: {},
    policy: policy({ podDeleteSelector: "app=web" }),
    inputs: { template: "first" },
    resourceVersions: {},
    otherObjects: new Map(),
    timeline,
    restart: CHANGED.restart,
    version: timeline.newest,
    isBehind: fields.stale?.length > 0,
    pods,
    listVersion: "1",
    stale: [],
    superseded: [],
    reaches: [],
    leaving: [],
    skips: [],
    fresh: [],
    others: [],
    ...fields,
  };
  const failing = state.fresh.filter((each) => verdictOn(each, state, now) === "failing");
  return withPhase({ ...state, failing }, now);
}

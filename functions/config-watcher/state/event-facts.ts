import * as v from "valibot";
import { parseJson } from "../../platform/json.ts";
import type { Labels } from "../../platform/kubernetes/selector.ts";
import { OBJECT_KIND_NAMES } from "../model.ts";
import { type ObjectRecord, pastChange, type Restart, tally, type Tally } from "./object-record.ts";

// Facts that ride in an annotation of our Events, for people who may read a namespace but not the records.

const STATUS = "k8spatterns.io/status";
const CAUSE = "k8spatterns.io/cause";

const status = v.object({
  /** The version of the object that this is true of. */
  resourceVersion: v.string(),
  state: v.string(),
  lastChange: v.optional(pastChange),
  progress: v.optional(v.object({ replaced: v.number(), total: v.number(), ...tally })),
  blockers: v.optional(v.array(v.string())),
  /** The UIDs of some of the workloads that are being restarted. */
  workloads: v.optional(v.array(v.string())),
  /** Those of them that are reloaded in place. */
  reloading: v.optional(v.array(v.string())),
  /** Set when a sweep says it again, so that this is another Event. */
  period: v.optional(v.number()),
});

const cause = v.object({
  object: v.object({ kind: v.picklist(OBJECT_KIND_NAMES), name: v.string() }),
  change: v.optional(pastChange),
  startedAt: v.optional(v.number()),
  finishedAt: v.optional(v.number()),
  /** Its Pods were reloaded, and not replaced. */
  inPlace: v.optional(v.boolean()),
});

export type StatusFacts = v.InferOutput<typeof status>;
export type Cause = v.InferOutput<typeof cause>;

export function statusOf({ restart, lastChange }: ObjectRecord, resourceVersion: string): StatusFacts {
  return {
    resourceVersion,
    state: restart?.state ?? "current",
    lastChange,
    progress: restart && progressIn(restart),
    blockers: restart && [...new Set(restart.blockers.map(({ reason }) => reason))],
    workloads: restart?.workloads.map(({ uid }) => uid),
    reloading: restart?.reloaded
      ? restart.workloads.flatMap(({ uid, inPlace }) => (inPlace ? uid : []))
      : undefined,
  };
}

/** A Pod is replaced once its replacement is available, and a crashing one is not. */
export function progressIn({ total, remaining, unavailable = 0, reloaded, jobs }: Restart): Tally & {
  replaced: number;
  total: number;
} {
  return {
    replaced: Math.max(0, total - remaining - unavailable),
    total,
    ...(reloaded && { reloaded }),
    ...(jobs && { jobs }),
  };
}

export function statusAnnotation(facts: StatusFacts): Record<string, string> {
  return { [STATUS]: JSON.stringify(facts) };
}

export function causeAnnotation(facts: Cause): Record<string, string> {
  return { [CAUSE]: JSON.stringify(facts) };
}

export function readFacts(annotations: Labels = {}): { status?: StatusFacts; cause?: Cause } {
  const [ofObject, ofWorkload] = [STATUS, CAUSE].map((key) => parseJson(annotations[key] ?? ""));
  return {
    ...(v.is(status, ofObject) && { status: ofObject }),
    ...(v.is(cause, ofWorkload) && { cause: ofWorkload }),
  };
}

import * as v from "valibot";
import { parseJson } from "../platform/json.ts";

/** A Lease's annotations hold 256 KiB. A Node whose backoff is dropped only tries again sooner. */
const MAX_BACKOFFS = 100;

/** A Node that has a slot. */
const reboot = v.looseObject({
  node: v.string(),
  uid: v.string(),
  /**
   * - `draining`: cordoned, and its Pods are being evicted.
   * - `approved`: an agent may reboot it. `down`: it has been NotReady since, or is not yet fully back.
   * - `settling`: Ready with a new boot ID. `overdue`: not back in time, which halts the run.
   * - `withdrawn`: the approval was taken back, perhaps too late. `releasing`: our marks are being removed.
   */
  step: v.picklist(["draining", "approved", "down", "settling", "overdue", "withdrawn", "releasing"]),
  /** When the step began. */
  since: v.number(),
  startedAt: v.number(),
  approvedAt: v.optional(v.number()),
  /** The boot that is to end. */
  bootId: v.string(),
  cordonedByUs: v.boolean(),
  agent: v.string(),
  zone: v.optional(v.string()),
  controlPlane: v.boolean(),
  /** What it was last reported to wait for. */
  blocker: v.optional(v.string()),
  /** While `releasing`: the request has been met, and goes with the marks. */
  rebooted: v.optional(v.boolean()),
  /** While `releasing`: when the marks were seen to be gone. The slot is kept while Pods return. */
  releasedAt: v.optional(v.number()),
});

/** A Node whose drain has timed out. */
const backoff = v.looseObject({
  node: v.string(),
  uid: v.string(),
  failures: v.number(),
  since: v.number(),
  until: v.number(),
  blocker: v.string(),
});

const record = v.looseObject({
  version: v.literal(1),
  /** Each holds one slot. */
  reboots: v.array(reboot),
  backoffs: v.array(backoff),
});

export type Reboot = v.InferOutput<typeof reboot>;
export type Step = Reboot["step"];
export type Backoff = v.InferOutput<typeof backoff>;
/** All that is going on, in one Lease, so that one compare-and-swap guards the slots. */
export type RebootRecord = v.InferOutput<typeof record>;

/** Undefined if it cannot be read. To start afresh then would hand out slots that are taken. */
export function parseRecord(text: string | undefined): RebootRecord | undefined {
  if (text === undefined) return { version: 1, reboots: [], backoffs: [] };
  const document = parseJson(text);
  return v.is(record, document) ? document : undefined;
}

export function rebootOf({ reboots }: RebootRecord, name: string): Reboot | undefined {
  return reboots.find(({ node }) => node === name);
}

export function backoffOf({ backoffs }: RebootRecord, name: string): Backoff | undefined {
  return backoffs.find(({ node }) => node === name);
}

export function withReboot(state: RebootRecord, name: string, next: Reboot | undefined): RebootRecord {
  return { ...state, reboots: replace(state.reboots, name, next) };
}

export function withBackoff(state: RebootRecord, name: string, next: Backoff | undefined): RebootRecord {
  return { ...state, backoffs: replace(state.backoffs, name, next).slice(-MAX_BACKOFFS) };
}

function replace<T extends { node: string }>(entries: T[], name: string, next: T | undefined): T[] {
  return [...entries.filter(({ node }) => node !== name), ...(next ? [next] : [])];
}

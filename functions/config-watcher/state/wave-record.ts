import * as v from "valibot";
import { parseJson } from "../../platform/json.ts";

const wave = v.looseObject({
  version: v.literal(1),
  /** For whoever reads the Lease. */
  workload: v.string(),
  at: v.number(),
  /** Of the Pod list that the claims were made on. */
  resourceVersion: v.string(),
  /** When each Pod was claimed, by its short UID. */
  claims: v.record(v.string(), v.number()),
  /** For a controller of unknown kind. */
  desired: v.optional(v.number()),
});

/** The Pods of one workload that some instance is about to evict. */
export type Wave = v.InferOutput<typeof wave>;

/** Claims lapse within a minute, so one that cannot be read is simply written over. */
export function parseWave(text: string | undefined): Wave | undefined {
  const document = text === undefined ? undefined : parseJson(text);
  return v.is(wave, document) ? document : undefined;
}

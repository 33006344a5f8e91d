import * as v from "valibot";
import { parseJson } from "../../platform/json.ts";

const record = v.looseObject({
  version: v.literal(1),
  /** When it was last written. */
  at: v.number(),
  /** The copies that are trying the content, by key, and since when. */
  trying: v.record(v.string(), v.number()),
  /** The first few that have proved it. */
  proofs: v.array(v.string()),
  /** Those in which it has failed, with some of the failing workloads by UID. */
  failures: v.record(v.string(), v.record(v.string(), v.string())),
});

/** What is known of one content, across all the namespaces that have a copy of it. */
export type SharedRecord = v.InferOutput<typeof record>;

/** One that cannot be read starts empty. Copies that are failing say so again. */
export function parseSharedRecord(text: string | undefined): SharedRecord {
  const document = text === undefined ? undefined : parseJson(text);
  return v.is(record, document) ? document : { version: 1, at: 0, trying: {}, proofs: [], failures: {} };
}

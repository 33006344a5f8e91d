import { isRecord } from "../../../platform/json.ts";
import type { Metadata } from "../../../platform/kubernetes/resources.ts";
import { REQUESTS } from "../../annotations/requests.ts";
import { isOurAnnotation } from "../../annotations/values.ts";

/**
 * Whether `managedFields` shows that a writer which owns no data, such as `kubectl annotate`, set our
 * annotations after the last write of data. Then an update with no record to compare changed no content.
 */
export function wasAnnotatedLast(
  { managedFields = [], creationTimestamp }: Metadata,
  isMeant: (key: string) => boolean = (key) => isOurAnnotation(key) || REQUESTS.includes(key),
): boolean {
  const dataTimes: number[] = [];
  let annotatedAt = -Infinity;
  for (const { fieldsV1, time } of managedFields) {
    const fields: Record<string, unknown> = isRecord(fieldsV1) ? fieldsV1 : {};
    const at = Date.parse(time ?? "");
    const metadata = fields["f:metadata"];
    const annotations =
      isRecord(metadata) && isRecord(metadata["f:annotations"]) ? metadata["f:annotations"] : {};
    if ("f:data" in fields || "f:binaryData" in fields || "f:stringData" in fields) dataTimes.push(at);
    else if (Object.keys(annotations).some((key) => isMeant(key.slice("f:".length))))
      annotatedAt = Math.max(annotatedAt, at);
  }
  if (annotatedAt === -Infinity) return false;
  // Times have whole seconds. A tie is safe only if the data has had one writer, who last wrote at creation.
  const onlyCreated = dataTimes.length === 1 && dataTimes[0] === Date.parse(creationTimestamp);
  return dataTimes.every((at) => at < annotatedAt || (onlyCreated && at === annotatedAt));
}

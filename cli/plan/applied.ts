import { isRecord, parseJson } from "../../functions/platform/json.ts";
import type { Labels } from "../../functions/platform/kubernetes/selector.ts";
import type { FileObject } from "./config-file.ts";

interface Live {
  metadata: { labels?: Labels; annotations?: Labels };
  data?: Labels;
  binaryData?: Labels;
}

/**
 * The object once the file is applied. `kubectl apply` removes only what it set the last time, and notes
 * that on the object. With no such note the file is taken for all of the content, as Helm would have it.
 */
export function applied(file: FileObject, live: Live | undefined): FileObject {
  if (!live) return file;
  const last = parseJson(
    live.metadata.annotations?.["kubectl.kubernetes.io/last-applied-configuration"] ?? "",
  );
  const before = isRecord(last) ? last : { data: live.data, binaryData: live.binaryData };
  const metadata = isRecord(before.metadata) ? before.metadata : {};
  return {
    ...file,
    labels: merge(live.metadata.labels, metadata.labels, file.labels, file.written.labels),
    annotations: merge(live.metadata.annotations, metadata.annotations, file.annotations, file.annotations),
    data: merge(live.data, before.data, file.data, file.written.data),
    binaryData: merge(live.binaryData, before.binaryData, file.binaryData, file.written.binaryData),
  };
}

function merge(live: Labels | undefined, before: unknown, file: Labels, written: unknown): Labels {
  // A section that is null, or was applied before and is gone, is removed whole, with other writers' keys.
  if (written === null || (written === undefined && before !== undefined)) return file;
  const isOurs = (key: string): boolean =>
    [before, written].some((keys) => isRecord(keys) && Object.hasOwn(keys, key));
  const others = Object.entries(live ?? {}).filter(([key]) => !isOurs(key));
  return Object.fromEntries([...others, ...Object.entries(file)]);
}

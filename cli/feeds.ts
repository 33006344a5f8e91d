import { OBJECT_KINDS, type ObjectKind } from "../functions/config-watcher/api.ts";
import type { Feed } from "../functions/platform/source/requests.ts";

/** As in the manifests. Resource mode would put a Secret's values in the event. */
export const FEEDS: Record<ObjectKind, Feed> = {
  ConfigMap: { type: OBJECT_KINDS.ConfigMap.type, mode: "Resource" },
  Secret: { type: OBJECT_KINDS.Secret.type, mode: "Reference" },
};

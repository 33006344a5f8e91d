import type { ObjectKind } from "../../functions/config-watcher/api.ts";
import type { Feed } from "../../functions/platform/source/requests.ts";

/** As in the manifests. Resource mode would put a Secret's values in the event. */
export const FEEDS: Record<ObjectKind, Feed> = {
  ConfigMap: {
    type: { apiVersion: "v1", kind: "ConfigMap", plural: "configmaps", namespaced: true },
    mode: "Resource",
  },
  Secret: {
    type: { apiVersion: "v1", kind: "Secret", plural: "secrets", namespaced: true },
    mode: "Reference",
  },
};

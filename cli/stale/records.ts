import {
  CONTROLLER,
  type ObjectRecord,
  parseRecord,
  StateStore,
} from "../../functions/config-watcher/api.ts";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { failedWith } from "../../functions/platform/kubernetes/errors.ts";
import { keyOf, leases } from "../../functions/platform/kubernetes/resources.ts";
import { listOf } from "../../functions/platform/phrases.ts";
import { listRunners } from "../install/runner.ts";
import type { NotSeen } from "./not-seen.ts";

/** The install's namespace if it was given, and otherwise one where an install may be. */
export interface Home {
  namespace: string;
  isGiven: boolean;
}

/** By `keyOf`, the records of these objects in every install that the user may read. There need be none. */
export async function readRecords(
  kubernetes: Kubernetes,
  home: Home,
  wanted: { has(key: string): boolean },
): Promise<{ records: Map<string, ObjectRecord[]>; notSeen: NotSeen[] }> {
  const records = new Map<string, ObjectRecord[]>();
  const refused: string[] = [];
  const others = home.isGiven ? [] : await findHomes(kubernetes);
  for (const namespace of new Set([home.namespace, ...others])) {
    try {
      for await (const { text } of new StateStore(kubernetes, namespace).all("record")) {
        const { record } = parseRecord(text);
        const key = record ? keyOf(record.object) : "";
        if (record && wanted.has(key)) records.set(key, [...(records.get(key) ?? []), record]);
      }
    } catch (error) {
      if (!failedWith(error, "forbidden")) throw error;
      refused.push(namespace);
    }
  }
  const message = `You may not list Leases in namespace ${listOf(refused)}, so any records that config-watcher keeps there were not used.`;
  return { records, notSeen: refused.length > 0 ? [{ what: "records", message }] : [] };
}

async function findHomes(kubernetes: Kubernetes): Promise<string[]> {
  const query = { metadataOnly: true, fieldSelector: `metadata.name=${CONTROLLER}-install` };
  const [kept, runners] = await Promise.all([
    kubernetes.list(leases(), query).catch((error: unknown) => {
      if (!failedWith(error, "forbidden")) throw error;
      return [];
    }),
    listRunners(kubernetes),
  ]);
  return [...kept, ...runners].flatMap(({ metadata }) => metadata.namespace ?? []);
}

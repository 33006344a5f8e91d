import { JOB_KINDS, WORKLOAD_KINDS } from "../functions/config-watcher/api.ts";
import { isObjectName } from "../functions/platform/kubernetes/object-names.ts";
import type { ResourceType } from "../functions/platform/kubernetes/resources.ts";
import { quote } from "../functions/platform/printable.ts";
import { UsageError } from "./exit.ts";
import { type Named, parseName } from "./options.ts";

/** A workload, or a Pod. */
export interface NamedWorkload {
  type: ResourceType;
  name: string;
}

const SHORT_NAMES = new Map([
  ["po", "pod"],
  ["deploy", "deployment"],
  ["sts", "statefulset"],
  ["ds", "daemonset"],
  ["rs", "replicaset"],
  ["cj", "cronjob"],
]);

const TYPES: ResourceType[] = [
  { apiVersion: "v1", kind: "Pod", plural: "pods", namespaced: true },
  ...[...WORKLOAD_KINDS, ...JOB_KINDS].map(({ type }) => type),
];

/** `deployment/NAME`, `deployments.apps/NAME`, `deploy/NAME` and the like. Undefined for anything else. */
export function asWorkload(text: string): NamedWorkload | undefined {
  const [typed = "", name = "", ...rest] = text.split("/");
  const word = typed.toLowerCase().replace(/\..*/, "");
  const type = TYPES.find(
    ({ kind, plural }) => kind.toLowerCase() === (SHORT_NAMES.get(word) ?? word) || plural === word,
  );
  return type && isObjectName(name) && rest.length === 0 ? { type, name } : undefined;
}

export function parseObjectOrWorkload(text: string): Named | NamedWorkload {
  try {
    return asWorkload(text) ?? parseName(text);
  } catch (cause) {
    throw new UsageError(
      `${quote(text)} names no ConfigMap or Secret, and no workload. Write NAME, configmap/NAME, secret/NAME, deployment/NAME or the like.`,
      { cause },
    );
  }
}

export function isWorkload(named: Named | NamedWorkload): named is NamedWorkload {
  return "type" in named;
}

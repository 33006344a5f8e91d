import { randomBytes } from "node:crypto";
import { CONTROLLER, StateStore } from "../functions/config-watcher/api.ts";
import { MINUTE } from "../functions/platform/duration.ts";
import type { Kubernetes } from "../functions/platform/kubernetes/client.ts";
import { isServed } from "./install/knative.ts";
import { RUNNERS } from "./install/runner.ts";
import { ifForbidden } from "./permissions.ts";

// A team under a central install has no rights in that install's namespace, and cannot even tell which it is.

/** Three of the manifests' pings. */
export const SWEEP_OVERDUE = 15 * MINUTE;

/** An install that cannot be seen may have any of these. */
export const ASSUMED_SETTINGS = {
  WORKLOAD_ANNOTATIONS: "true",
  RUN_JOBS: "true",
  RELOAD: "true",
  RELOAD_EXEC: "true",
  WATCH_SECRETS: "true",
};

/** For fingerprints that are compared only with each other, and that no install will read. */
export function throwawayKey(): string {
  return randomBytes(32).toString("hex");
}

/**
 * For when no Service was found. `adopt` and `dev` leave Leases behind, so those in `home` stand for the install only if
 * the user has named it, a function is sweeping there, or the user would have seen an install anywhere else.
 */
export async function isInstallHidden(
  kubernetes: Kubernetes,
  home: string,
  isNamed: boolean,
): Promise<boolean> {
  const install = await new StateStore(kubernetes, home).readInstall().catch(ifForbidden(undefined));
  if (!install) return true;
  if (isNamed || Date.now() - (install.selfCall?.at ?? 0) < SWEEP_OVERDUE) return false;
  const query = { metadataOnly: true, fieldSelector: `metadata.name=${CONTROLLER}` };
  for (const runners of Object.values(RUNNERS)) {
    if (!(await isServed(kubernetes, runners()))) continue;
    if (!(await kubernetes.list(runners(), query).catch(ifForbidden(undefined)))) return true;
  }
  return false;
}

export function cannotSee({ namespace }: { namespace: string }): string {
  return `You cannot see the install that watches namespace ${namespace}, if there is one.`;
}

export const NAME_THE_INSTALL = "If you have rights in its namespace, name that with --state-namespace.";

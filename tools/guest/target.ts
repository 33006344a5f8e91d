import type { ClusterAccess } from "../cluster/access.ts";

/** The cluster that the suite runs on, and what is asked of it. */
export interface Target {
  access: ClusterAccess;
  /** Whether its Node is our guest, which pulls no image. */
  isGuest: boolean;
  /** Marks this run's namespaces, so that they can be found again after Ctrl-C. */
  run: string;
}

export const TARGET_VARIABLE = "CONFIG_WATCHER_NODE_TARGET";
export const RUN_LABEL = "test.k8spatterns.io/run";

export function readTarget(env: NodeJS.ProcessEnv): Target {
  const text = env[TARGET_VARIABLE];
  if (!text) throw new Error("These tests need a real kubelet. Run them with npm run test:node.");
  return JSON.parse(text) as Target;
}

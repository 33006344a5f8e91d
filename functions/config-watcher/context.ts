import type { Kubernetes } from "../platform/kubernetes/client.ts";
import type { Log } from "../platform/log.ts";
import type { Metrics } from "./act/metrics.ts";
import type { Reporter } from "./act/report.ts";
import type { Settings } from "./settings.ts";
import { StateStore } from "./state/store.ts";

/** Enough to observe. The CLI needs no more. */
export interface Cluster {
  kubernetes: Kubernetes;
  state: StateStore;
  settings: Settings;
}

/** Enough to act as well. */
export interface Watcher extends Cluster {
  log: Log;
  reporter: Reporter;
  metrics: Metrics;
}

export function clusterOf(kubernetes: Kubernetes, settings: Settings): Cluster {
  return { kubernetes, state: new StateStore(kubernetes, settings.stateNamespace), settings };
}

/** The same, through another client: one with a deadline, or another lane. */
export function through<T extends Cluster>(cluster: T, kubernetes: Kubernetes): T {
  return { ...cluster, ...clusterOf(kubernetes, cluster.settings) };
}

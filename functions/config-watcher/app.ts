import type { Express } from "express";
import { messageOf } from "../platform/error-message.ts";
import { createEventApp } from "../platform/http/event-app.ts";
import { Kubernetes } from "../platform/kubernetes/client.ts";
import { type ConnectionChoice, loadConnection } from "../platform/kubernetes/kubeconfig.ts";
import { createLog, type Log } from "../platform/log.ts";
import { createMetrics } from "./act/metrics.ts";
import { Reporter } from "./act/report.ts";
import { clusterOf, through } from "./context.ts";
import { Continuation } from "./continuation.ts";
import { Handlers } from "./handlers.ts";
import { type Environment, readSettings, type Settings } from "./settings.ts";

export interface ConfigWatcher {
  app: Express;
  settings: Settings;
  log: Log;
  /** Stops taking on restarts, and hands over those in progress. */
  drain: () => Promise<void>;
  /** Sends the Events, outcomes and metrics that are still waiting. */
  flush: () => Promise<void>;
}

/** Builds the function without listening. Throws one line if a setting is invalid. */
export async function createConfigWatcher(
  environment: Environment,
  choice: ConnectionChoice = {},
): Promise<ConfigWatcher> {
  const connection = loadConnection({ ...choice, kubeconfig: choice.kubeconfig ?? environment.KUBECONFIG });
  const settings = readSettings(environment, connection.namespace);
  const log = await createLog(settings.logLevel);
  const metrics = await createMetrics(environment);

  // Three lanes, so that neither restarts nor Events can keep the source waiting.
  const kubernetes = Kubernetes.connect(connection, {
    inFlight: 12,
    onError: (error) => metrics.apiFailed(error),
  });
  const reporter = new Reporter(kubernetes.lane(4), settings, metrics, log);
  const watcher = { ...clusterOf(kubernetes, settings), log, reporter, metrics };
  const continuation = new Continuation(through(watcher, kubernetes.lane(16)));
  const handlers = new Handlers(watcher, continuation);

  let ready = true;
  const app = createEventApp({
    handlers: {
      "/": (event, { socket }) => handlers.handle(event, socket),
      "/dead-letter": (event) => handlers.handleDeadLetter(event),
    },
    readsData: (type) =>
      type.startsWith("dev.knative.apiserver.") || type === "io.k8spatterns.restart.continue",
    isReady: () => ready,
    log,
  });
  return {
    app,
    settings,
    log,
    drain() {
      ready = false;
      handlers.drain();
      return continuation.drain();
    },
    async flush() {
      const closed = metrics
        .close()
        .catch((error: unknown) => log.warn(`Could not send the last metrics: ${messageOf(error)}`));
      await Promise.all([reporter.idle(), closed]);
    },
  };
}

import { randomUUID } from "node:crypto";
import { OTLPMetricExporter as JsonExporter } from "@opentelemetry/exporter-metrics-otlp-http";
import { OTLPMetricExporter as ProtobufExporter } from "@opentelemetry/exporter-metrics-otlp-proto";
import { detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import type { Metrics, Protocol } from "./metrics.ts";

/** Metrics are pushed, because scraping a Knative Service would keep it from scaling to zero. */
export function createOtlpMetrics(protocol: Protocol, exportIntervalMillis: number): Metrics {
  const exporter = protocol === "http/json" ? new JsonExporter() : new ProtobufExporter();
  const identity = resourceFromAttributes({
    "service.name": "config-watcher",
    "service.instance.id": randomUUID(),
  });
  const provider = new MeterProvider({
    resource: identity.merge(detectResources({ detectors: [envDetector] })),
    readers: [new PeriodicExportingMetricReader({ exporter, exportIntervalMillis })],
  });
  const meter = provider.getMeter("config-watcher");
  const events = meter.createCounter("config_watcher.events", {
    description: "CloudEvents handled, by outcome",
  });
  const restarted = meter.createCounter("config_watcher.pods.restarted", {
    description: "Pods restarted, by strategy",
  });
  const skipped = meter.createCounter("config_watcher.pods.skipped", {
    description: "Stale Pods left alone, by reason",
  });
  const stalls = meter.createCounter("config_watcher.restart.stalls", {
    description: "Times that a restart has stalled",
  });
  const apiErrors = meter.createCounter("config_watcher.api.errors", {
    description: "Kubernetes calls that failed",
  });
  const stalled = meter.createGauge("config_watcher.restarts.stalled", {
    description: "Restarts stalled at the last sweep",
  });
  const lastSweep = meter.createGauge("config_watcher.sweep.finished", {
    description: "Unix time of the last sweep",
    unit: "s",
  });
  const duration = meter.createHistogram("config_watcher.restart.duration", {
    description: "From a restart's start to its completion",
    unit: "s",
    advice: { explicitBucketBoundaries: [1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600] },
  });
  return {
    eventHandled: (outcome) => events.add(1, { outcome }),
    podsRestarted: (amount, strategy) => restarted.add(amount, { strategy }),
    podsSkipped: (amount, reason) => skipped.add(amount, { reason }),
    restartCompleted: (milliseconds) => duration.record(milliseconds / 1000),
    restartStalled: () => stalls.add(1),
    sweepFinished(at, amount) {
      lastSweep.record(at / 1000);
      stalled.record(amount);
    },
    apiFailed({ verb, resource, status, causes }) {
      // Missing objects, lost races and budgets that say no are all in a day's work.
      const isRoutine =
        status === 404 || status === 409 || causes.some(({ reason }) => reason === "DisruptionBudget");
      if (!isRoutine) apiErrors.add(1, { verb, resource, status });
    },
    close: () => provider.shutdown(),
  };
}

import { randomUUID } from "node:crypto";
import type { Attributes, Meter } from "@opentelemetry/api";
import { OTLPMetricExporter as JsonExporter } from "@opentelemetry/exporter-metrics-otlp-http";
import { OTLPMetricExporter as ProtobufExporter } from "@opentelemetry/exporter-metrics-otlp-proto";
import { detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import type { Instrument, Metrics } from "./instruments.ts";

export interface OtlpOptions {
  service: string;
  instruments: Record<string, Instrument>;
  json: boolean;
  exportIntervalMillis: number;
}

/** Metrics are pushed, because scraping a Knative Service would keep it from scaling to zero. */
export function createOtlpMetrics({
  service,
  instruments,
  json,
  exportIntervalMillis,
}: OtlpOptions): Metrics {
  const exporter = json ? new JsonExporter() : new ProtobufExporter();
  const identity = resourceFromAttributes({ "service.name": service, "service.instance.id": randomUUID() });
  const provider = new MeterProvider({
    resource: identity.merge(detectResources({ detectors: [envDetector] })),
    readers: [new PeriodicExportingMetricReader({ exporter, exportIntervalMillis })],
  });
  const meter = provider.getMeter(service);
  const prefix = service.replaceAll("-", "_");
  const recorders = new Map(
    Object.entries(instruments).map(([name, each]) => [name, recorderOf(meter, `${prefix}.${name}`, each)]),
  );
  return {
    record: (name, value, attributes) => recorders.get(name)?.(value, attributes),
    close: () => provider.shutdown(),
  };
}

function recorderOf(
  meter: Meter,
  name: string,
  { kind, buckets, ...options }: Instrument,
): (value: number, attributes?: Attributes) => void {
  if (kind === "counter") {
    const counter = meter.createCounter(name, options);
    return (value, attributes) => counter.add(value, attributes);
  }
  const instrument =
    kind === "gauge"
      ? meter.createGauge(name, options)
      : meter.createHistogram(name, { ...options, advice: { explicitBucketBoundaries: buckets } });
  return (value, attributes) => instrument.record(value, attributes);
}

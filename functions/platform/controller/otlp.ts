import { randomUUID } from "node:crypto";
import type { Attributes, Meter } from "@opentelemetry/api";
import { OTLPMetricExporter as JsonExporter } from "@opentelemetry/exporter-metrics-otlp-http";
import { OTLPMetricExporter as ProtobufExporter } from "@opentelemetry/exporter-metrics-otlp-proto";
import { detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import {
  MeterProvider,
  PeriodicExportingMetricReader,
  type PushMetricExporter,
} from "@opentelemetry/sdk-metrics";
import { messageOf } from "../error-message.ts";
import type { Log } from "../log.ts";
import { quote } from "../printable.ts";
import type { Instrument, Metrics } from "./instruments.ts";

export interface OtlpOptions {
  service: string;
  instruments: Record<string, Instrument>;
  json: boolean;
  exportIntervalMillis: number;
  log: Log;
}

/** Metrics are pushed, because scraping a Knative Service would keep it from scaling to zero. */
export function createOtlpMetrics({
  service,
  instruments,
  json,
  exportIntervalMillis,
  log,
}: OtlpOptions): Metrics {
  const exporter = json ? new JsonExporter() : new ProtobufExporter();
  warnOfFailures(exporter, log);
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

/** The SDK tells only its global logger of a failed export. This warns once, and again only after a success. */
function warnOfFailures(exporter: PushMetricExporter, log: Log): void {
  const send = exporter.export.bind(exporter);
  let wasFailing = false;
  exporter.export = (metrics, done) =>
    send(metrics, (result) => {
      // 0 is ExportResultCode.SUCCESS. A 503 that outlasts the retries may come with no error.
      const isFailing = Boolean(result.code);
      if (isFailing && !wasFailing) {
        log.warn(
          `The collector did not take the metrics: ${causeOf(result.error)}. Check that it is up, and OTEL_EXPORTER_OTLP_ENDPOINT and OTEL_EXPORTER_OTLP_HEADERS. Nothing else is affected.`,
        );
      }
      wasFailing = isFailing;
      done(result);
    });
}

function causeOf(error: Error | undefined): string {
  if (error && "code" in error && typeof error.code === "number") return `it answered ${error.code}`;
  return quote(messageOf(error ?? "it is unavailable"), 200);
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

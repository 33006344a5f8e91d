import type { ApiError } from "../kubernetes/errors.ts";
import type { Log } from "../log.ts";
import { splitList } from "../parsing.ts";
import { quote } from "../printable.ts";
import type { Controller } from "./controller.ts";
import { type Metrics, NO_METRICS, RUNTIME_INSTRUMENTS } from "./instruments.ts";
import type { Environment } from "./settings.ts";

const PROTOCOLS = ["http/protobuf", "http/json"] as const;

/** OpenTelemetry is loaded only if its standard variables ask for OTLP, since it would slow every cold start. */
export async function createMetrics(
  environment: Environment,
  controller: Controller,
  log: Log,
): Promise<Metrics> {
  const read = (...names: string[]): [name: string, value: string] | [] => {
    const name = names.find((each) => environment[each]?.trim());
    return name ? [name, environment[name]?.trim().toLowerCase() ?? ""] : [];
  };
  const [, exporters] = read("OTEL_METRICS_EXPORTER");
  const [endpointName, endpoint] = read("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT");
  const wanted = exporters ? splitList(exporters).includes("otlp") : endpoint !== undefined;
  if (!wanted || read("OTEL_SDK_DISABLED")[1] === "true") return NO_METRICS;

  const [protocolName, typed = PROTOCOLS[0]] = read(
    "OTEL_EXPORTER_OTLP_METRICS_PROTOCOL",
    "OTEL_EXPORTER_OTLP_PROTOCOL",
  );
  const protocol = PROTOCOLS.find((each) => each === typed);
  if (!protocol) {
    // A platform may set grpc on every Pod. That is no reason to stop a controller.
    log.warn(
      `Metrics are off: ${protocolName} is ${quote(typed)}, which is not supported. Set it to ${PROTOCOLS.join(" or ")}, and use the collector's HTTP port, usually 4318.`,
    );
    return NO_METRICS;
  }
  if (endpoint && !(/^https?:\/\//.test(endpoint) && URL.canParse(endpoint))) {
    throw new Error(`${endpointName} is invalid: it is not a URL. Give one like http://collector:4318.`);
  }
  const [intervalName, interval = "60000"] = read("OTEL_METRIC_EXPORT_INTERVAL");
  if (!/^[1-9]\d{0,8}$/.test(interval))
    throw new Error(`${intervalName} is invalid: ${quote(interval)} is not a number of milliseconds.`);

  const { createOtlpMetrics } = await import("./otlp.ts");
  return createOtlpMetrics({
    service: controller.name,
    instruments: { ...RUNTIME_INSTRUMENTS, ...controller.instruments },
    json: protocol === "http/json",
    exportIntervalMillis: Number(interval),
    log,
  });
}

export function countApiError(metrics: Metrics, { verb, resource, status, causes }: ApiError): void {
  // Missing objects, lost races and budgets that say no are all in a day's work.
  const isRoutine =
    status === 404 || status === 409 || causes.some(({ reason }) => reason === "DisruptionBudget");
  if (!isRoutine) metrics.record("api.errors", 1, { verb, resource, status });
}

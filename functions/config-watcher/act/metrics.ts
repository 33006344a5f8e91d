import type { ApiError } from "../../platform/kubernetes/errors.ts";
import { splitList } from "../../platform/parsing.ts";
import { quote } from "../../platform/printable.ts";
import type { Environment } from "../settings.ts";

export interface Metrics {
  eventHandled(outcome: string): void;
  podsRestarted(amount: number, strategy: string): void;
  podsSkipped(amount: number, reason: string): void;
  restartCompleted(milliseconds: number): void;
  restartStalled(): void;
  sweepFinished(at: number, stalled: number): void;
  apiFailed(error: ApiError): void;
  /** Sends what is left, and stops. */
  close(): Promise<void>;
}

const PROTOCOLS = ["http/protobuf", "http/json"] as const;
export type Protocol = (typeof PROTOCOLS)[number];

const nothing = (): void => undefined;

const NO_METRICS: Metrics = {
  eventHandled: nothing,
  podsRestarted: nothing,
  podsSkipped: nothing,
  restartCompleted: nothing,
  restartStalled: nothing,
  sweepFinished: nothing,
  apiFailed: nothing,
  close: () => Promise.resolve(),
};

/** OpenTelemetry is loaded only if its standard variables ask for OTLP, since it would slow every cold start. */
export async function createMetrics(environment: Environment): Promise<Metrics> {
  const read = (...names: string[]): [name: string, value: string] | [] => {
    const name = names.find((each) => environment[each]?.trim());
    return name ? [name, environment[name]?.trim().toLowerCase() ?? ""] : [];
  };
  const [, exporters] = read("OTEL_METRICS_EXPORTER");
  const [endpointName, endpoint] = read("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT");
  const wanted = exporters ? splitList(exporters).includes("otlp") : endpoint !== undefined;
  if (!wanted || read("OTEL_SDK_DISABLED")[1] === "true") return NO_METRICS;

  if (endpoint && !(/^https?:\/\//.test(endpoint) && URL.canParse(endpoint))) {
    throw new Error(`${endpointName} is invalid: it is not a URL. Give one like http://collector:4318.`);
  }
  const [protocolName, typed = PROTOCOLS[0]] = read(
    "OTEL_EXPORTER_OTLP_METRICS_PROTOCOL",
    "OTEL_EXPORTER_OTLP_PROTOCOL",
  );
  const protocol = PROTOCOLS.find((each) => each === typed);
  if (!protocol)
    throw new Error(
      `${protocolName} is invalid: ${quote(typed)} is not supported. Use ${PROTOCOLS.join(" or ")}.`,
    );
  const [intervalName, interval = "60000"] = read("OTEL_METRIC_EXPORT_INTERVAL");
  if (!/^[1-9]\d{0,8}$/.test(interval))
    throw new Error(`${intervalName} is invalid: ${quote(interval)} is not a number of milliseconds.`);

  const { createOtlpMetrics } = await import("./otlp.ts");
  return createOtlpMetrics(protocol, Number(interval));
}

import http, { type IncomingHttpHeaders } from "node:http";
import https from "node:https";
import { CloudEvent, HTTP } from "cloudevents";
import { parseJsonBody } from "./json-body.ts";
import { HttpProblem } from "./problem.ts";
import { formatDuration, isRecord } from "./values.ts";

export interface ReceivedEvent {
  id: string;
  type: string;
  source: string;
  subject: string | undefined;
  /** Parsed if it is JSON, else undefined. */
  data: unknown;
}

const REQUIRED = ["specversion", "id", "source", "type"] as const;
const MAX_ATTRIBUTE_LENGTH = 1024;

/** Reads binary and structured mode. `HTTP.toEvent` is not used: it lets required attributes be missing. */
export function readEvent(headers: IncomingHttpHeaders, body: Buffer): ReceivedEvent {
  const [mediaType = "", ...parameters] = (headers["content-type"] ?? "")
    .toLowerCase()
    .split(";")
    .map((part) => part.trim());
  if (
    parameters.some(
      (parameter) => parameter.startsWith("charset=") && !/^charset="?(utf-?8|us-ascii)"?$/.test(parameter),
    )
  ) {
    throw new HttpProblem(415, "The charset is not supported. Send UTF-8.");
  }
  if (mediaType === "application/cloudevents+json") return readStructured(parseJsonBody(body));
  if (mediaType.startsWith("application/cloudevents")) {
    throw new HttpProblem(
      415,
      "Batches and other formats are not supported. Send one event, in binary mode or as JSON.",
    );
  }
  const attributes = checked((name) => headers[`ce-${name}`], "header ce-");
  if (body.length === 0) return { ...attributes, data: undefined };
  // curl labels a body as a form unless told otherwise, so go by its first character too.
  const isJson = /[/+]json$/.test(mediaType) || /^\s*\{/.test(body.toString("latin1", 0, 64));
  return { ...attributes, data: isJson ? dataOf(body, attributes.type) : undefined };
}

function readStructured(envelope: unknown): ReceivedEvent {
  if (!isRecord(envelope)) throw new HttpProblem(400, "A structured CloudEvent must be a JSON object.");
  const attributes = checked((name) => envelope[name], "attribute ");
  const { data, data_base64: encoded } = envelope;
  const isEncodedJson = typeof encoded === "string" && encoded.startsWith("ey");
  return {
    ...attributes,
    data: isEncodedJson ? dataOf(Buffer.from(encoded, "base64"), attributes.type) : data,
  };
}

/** A PingSource sends whatever text its author typed, under any content type. */
function dataOf(body: Buffer, type: string): unknown {
  return type === "dev.knative.sources.ping" ? undefined : parseJsonBody(body);
}

function checked(attribute: (name: string) => unknown, label: string): Omit<ReceivedEvent, "data"> {
  const [specversion, id, source, type] = REQUIRED.map((name) => {
    const value = attribute(name);
    if (typeof value === "string" && value !== "" && value.length <= MAX_ATTRIBUTE_LENGTH) return value;
    throw new HttpProblem(
      400,
      `Not a CloudEvent: the ${label}${name} must be 1 to ${MAX_ATTRIBUTE_LENGTH} characters.`,
    );
  }) as [string, string, string, string];
  if (specversion !== "1.0")
    throw new HttpProblem(400, "This version of CloudEvents is not supported. Send 1.0.");
  const subject = attribute("subject");
  return {
    id,
    source,
    type,
    subject: typeof subject === "string" ? subject.slice(0, MAX_ATTRIBUTE_LENGTH) : undefined,
  };
}

export interface OutgoingEvent {
  type: string;
  source: string;
  id?: string;
  subject?: string;
  data: object;
  extensions?: Record<string, string>;
}

/**
 * Posts in binary mode and resolves to the status once the headers have come. The call stays open
 * until the receiver ends it, or for `hold` milliseconds of silence.
 */
export async function sendEvent(
  url: URL,
  { extensions, ...event }: OutgoingEvent,
  { timeout, hold = timeout }: { timeout: number; hold?: number },
): Promise<number> {
  const message = HTTP.binary(
    new CloudEvent({ ...extensions, ...event, datacontenttype: "application/json" }),
  );
  return new Promise((resolve, reject) => {
    const request = (url.protocol === "https:" ? https : http).request(url, {
      method: "POST",
      headers: message.headers,
      agent: false,
      timeout: hold,
    });
    const timer = setTimeout(
      () => request.destroy(new Error(`no answer in ${formatDuration(timeout)}`)),
      timeout,
    );
    request.on("timeout", () => request.destroy(new Error("the receiver fell silent")));
    request.on("error", reject).on("close", () => clearTimeout(timer));
    request.on("response", (response) => {
      clearTimeout(timer);
      response.resume();
      resolve(response.statusCode ?? 0);
    });
    request.end(message.body);
  });
}

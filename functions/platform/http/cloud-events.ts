import http, { type IncomingHttpHeaders } from "node:http";
import https from "node:https";
import { CloudEvent, HTTP } from "cloudevents";
import { formatDuration } from "../duration.ts";
import { isRecord } from "../json.ts";
import { parseJsonBody } from "./json-body.ts";
import { HttpProblem } from "./problem.ts";

export interface ReceivedEvent {
  id: string;
  type: string;
  source: string;
  subject: string | undefined;
  /** Parsed if it is JSON, else undefined. */
  data: unknown;
}

type Attributes = Omit<ReceivedEvent, "data">;

const MAX_ATTRIBUTE_LENGTH = 1024;
const OTHER_CHARSET = /;\s*charset=(?!"?(utf-?8|us-ascii)"?\s*(;|$))/i;
const STRUCTURED = /^application\/cloudevents\+json\s*(;|$)/i;
const OTHER_FORMAT = /^application\/cloudevents/i;
const JSON_TYPE = /^[^;]*[/+]json\s*(;|$)/i;

/** Reads binary and structured mode. `HTTP.toEvent` is not used: it lets required attributes be missing. */
export function readEvent(headers: IncomingHttpHeaders, body: Buffer): ReceivedEvent {
  const contentType = headers["content-type"] ?? "";
  if (OTHER_CHARSET.test(contentType))
    throw new HttpProblem(415, "The charset is not supported. Send UTF-8.");
  if (STRUCTURED.test(contentType)) return readStructured(parseJsonBody(body));
  if (OTHER_FORMAT.test(contentType)) {
    throw new HttpProblem(
      415,
      "Batches and other formats are not supported. Send one event, in binary mode or as JSON.",
    );
  }
  const { id, type, source, subject } = checked("header ce-", {
    specversion: headers["ce-specversion"],
    id: headers["ce-id"],
    source: headers["ce-source"],
    type: headers["ce-type"],
    subject: headers["ce-subject"],
  });
  // curl labels a body as a form unless told otherwise, so go by its first character too.
  const isJson =
    body.length > 0 && (JSON_TYPE.test(contentType) || /^\s*\{/.test(body.toString("latin1", 0, 64)));
  return { id, type, source, subject, data: isJson ? dataOf(body, type) : undefined };
}

function readStructured(envelope: unknown): ReceivedEvent {
  if (!isRecord(envelope)) throw new HttpProblem(400, "A structured CloudEvent must be a JSON object.");
  const attributes = checked("attribute ", envelope);
  const { data, data_base64: encoded } = envelope;
  // `{"` is "ey" in base64.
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

function checked(
  label: string,
  { specversion, id, source, type, subject }: Record<string, unknown>,
): Attributes {
  if (required(specversion, label, "specversion") !== "1.0") {
    throw new HttpProblem(400, "This version of CloudEvents is not supported. Send 1.0.");
  }
  return {
    id: required(id, label, "id"),
    source: required(source, label, "source"),
    type: required(type, label, "type"),
    subject: typeof subject === "string" ? subject.slice(0, MAX_ATTRIBUTE_LENGTH) : undefined,
  };
}

function required(value: unknown, label: string, name: string): string {
  if (typeof value === "string" && value !== "" && value.length <= MAX_ATTRIBUTE_LENGTH) return value;
  throw new HttpProblem(
    400,
    `Not a CloudEvent: the ${label}${name} must be 1 to ${MAX_ATTRIBUTE_LENGTH} characters.`,
  );
}

export interface OutgoingEvent {
  type: string;
  source: string;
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

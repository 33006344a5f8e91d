import type { Socket } from "node:net";
import express, { type ErrorRequestHandler, type Express, type Response } from "express";
import { messageOf } from "../error-message.ts";
import { isRecord } from "../json.ts";
import type { Log } from "../log.ts";
import { Intake, tooLarge } from "./body.ts";
import { readEvent, type ReceivedEvent } from "./cloud-events.ts";
import { HttpProblem, sendProblem } from "./problem.ts";

export type Outcome =
  | { kind: "done"; summary: object }
  | { kind: "retry"; why: string }
  /** The headers go out at once, and the call stays open until `work` ends. */
  | { kind: "accepted"; work: Promise<void> };

export interface Caller {
  socket: Socket;
  /** It asked for the JSON summary, which no source does. */
  wantsSummary: boolean;
}

export type EventHandler = (event: ReceivedEvent, caller: Caller) => Outcome | Promise<Outcome>;

export interface EventAppOptions {
  /** By path. */
  handlers: Record<string, EventHandler>;
  /** Events of other types reach their handler with no data, and cannot be refused for what it holds. */
  readsData: (type: string) => boolean;
  isReady: () => boolean;
  log: Log;
}

/** CloudEvents over HTTP, with probes. This is the one place where outcomes become statuses. */
export function createEventApp({ handlers, readsData, isReady, log }: EventAppOptions): Express {
  const app = express().disable("x-powered-by").disable("etag");
  const intake = new Intake();
  for (const [path, handler] of Object.entries(handlers)) {
    app.post(path, async (request, response) => {
      await intake.handle(request, response, async (body) => {
        const wantsSummary = request.headers.accept?.toLowerCase().includes("application/json") ?? false;
        const caller = { socket: request.socket, wantsSummary };
        answer(caller, response, await handler(readEvent(request.headers, body, readsData), caller));
      });
    });
  }
  app.get("/healthz", (_request, response) => response.type("text").send("ok\n"));
  app.get("/readyz", (_request, response) => {
    if (isReady()) response.type("text").send("ok\n");
    else sendProblem(response, 503, "This instance is shutting down.");
  });
  app.use((request, response) => {
    const takesEvents = Object.hasOwn(handlers, request.path);
    if (takesEvents) response.setHeader("allow", "POST");
    sendProblem(response, takesEvents ? 405 : 404, "POST a CloudEvent to /, or GET /healthz or /readyz.");
  });
  return app.use(answerErrors(log));
}

function answer({ wantsSummary }: Caller, response: Response, outcome: Outcome): void {
  if (outcome.kind === "retry") {
    sendProblem(response, 503, outcome.why);
  } else if (outcome.kind === "accepted") {
    response.writeHead(202).flushHeaders();
    const end = (): void => void response.end();
    outcome.work.then(end, end);
  } else if (wantsSummary) {
    response.json(outcome.summary);
  } else {
    // A Broker turns any body that is not a CloudEvent into 502.
    response.writeHead(204).end();
  }
}

/** Never answers 500, which the source does not retry, nor with a parser's message, which quotes the body. */
export function answerErrors(log: Log): ErrorRequestHandler {
  return (error: unknown, _request, response, _next) => {
    const problem = asProblem(error);
    if (problem) log.warn({ status: problem.status }, `Refused a request. ${problem.message}`);
    else
      log.error({ stack: error instanceof Error ? error.stack : undefined }, `Failed: ${messageOf(error)}`);
    if (response.headersSent) response.end();
    else
      sendProblem(
        response,
        problem?.status ?? 503,
        problem?.message ?? "Handling failed; see the log. Try again.",
      );
  };
}

function asProblem(error: unknown): HttpProblem | undefined {
  if (error instanceof HttpProblem) return error;
  // express marks the errors that are the caller's with `expose`.
  const status =
    isRecord(error) && (error.expose === true || error instanceof URIError) ? error.status : undefined;
  if (status === 413) return tooLarge();
  if (status === 415)
    return new HttpProblem(415, "The encoding is not supported. Send UTF-8, plain or in gzip.");
  return status === 400
    ? new HttpProblem(400, "The request cannot be read. Check its JSON, length and encoding.")
    : undefined;
}

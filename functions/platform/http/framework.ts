import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { getTestServer } from "@google-cloud/functions-framework/testing";
import type { ErrorRequestHandler, Express } from "express";
import { isRecord } from "../json.ts";
import type { Log } from "../log.ts";
import { answerErrors } from "./event-app.ts";

export interface FrameworkFunction {
  app: Express;
  settings: { port: number; host?: string | undefined };
  log: Log;
}

/** Serves a registered target on the Functions Framework's server. */
export async function listenOnFramework(
  target: string,
  { app, settings, log }: FrameworkFunction,
): Promise<AddressInfo> {
  const server = getTestServer(target);
  // The framework parses bodies before our app sees them, and would answer a bad one with a stack trace.
  const [framework] = server.listeners("request") as [Express];
  framework.use(leaveBodyTo(app), answerErrors(log));
  // On all interfaces, anyone on a laptop's network could drive the kubeconfig that it holds.
  await once(server.listen(settings.port, settings.host ?? "127.0.0.1"), "listening");
  return server.address() as AddressInfo;
}

/** Whether a body must parse depends on the event's type, so the app decides while the bytes are kept or unread. */
function leaveBodyTo(app: Express): ErrorRequestHandler {
  return (error: unknown, request, response, next) => {
    if ("rawBody" in request || (isRecord(error) && error.type === "charset.unsupported"))
      app(request, response);
    else next(error);
  };
}

import { Server } from "node:http";
import { http } from "@google-cloud/functions-framework";
import type { Express } from "express";
import { createConfigWatcher } from "./config-watcher/app.ts";
import { messageOf } from "./platform/error-message.ts";
import { answerErrors } from "./platform/http/event-app.ts";

// The Functions Framework entry, for local testing. Its `cloudEvent` signature can neither choose
// a status nor serve a probe, so the whole app is registered as an HTTP function.

const { app, settings, log } = await createConfigWatcher(process.env).catch((error: unknown) => {
  console.error(`config-watcher: ${messageOf(error)}`);
  process.exit(1);
});

http("configWatcher", app);

/** The framework's server, which is the first with an express app to listen, has no option for its host. */
function listenLocally(this: Server, ...parameters: unknown[]): Server {
  const [framework] = this.listeners("request") as Partial<Express>[];
  if (!framework?.use) return Reflect.apply(listen, this, parameters);
  Server.prototype.listen = listen;
  // It parses bodies before our app sees them, and would answer a bad one with a stack trace.
  framework.use(answerErrors(log));
  const [port, ...rest] = parameters;
  // On all interfaces, anyone on a laptop's network could drive the kubeconfig that it holds.
  const host = typeof rest[0] === "string" ? [] : [settings.host ?? "127.0.0.1"];
  return Reflect.apply(listen, this, [port, ...host, ...rest]);
}

const listen: Server["listen"] = Reflect.get(Server.prototype, "listen");
Server.prototype.listen = listenLocally;

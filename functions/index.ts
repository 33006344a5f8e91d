import { http } from "@google-cloud/functions-framework";
import { CONFIG_WATCHER } from "./config-watcher/controller.ts";
import { createApp } from "./platform/controller/app.ts";
import { messageOf } from "./platform/error-message.ts";

// The Functions Framework entry, for local testing. Its `cloudEvent` signature can neither choose
// a status nor serve a probe, so the whole app is registered as an HTTP function.

export const { app, settings, log } = await createApp(CONFIG_WATCHER, process.env).catch((error: unknown) => {
  console.error(`config-watcher: ${messageOf(error)}`);
  process.exit(1);
});

http("configWatcher", app);

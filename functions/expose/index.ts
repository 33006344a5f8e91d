import { http } from "@google-cloud/functions-framework";
import { EXPOSE } from "./controller.ts";
import { createApp } from "../platform/controller/app.ts";
import { messageOf } from "../platform/error-message.ts";

// The Functions Framework entry, for local testing.

export const { app, settings, log } = await createApp(EXPOSE, process.env).catch((error: unknown) => {
  console.error(`config-watcher: ${messageOf(error)}`);
  process.exit(1);
});

http("expose", app);

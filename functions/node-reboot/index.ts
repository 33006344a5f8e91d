import { http } from "@google-cloud/functions-framework";
import { createApp } from "../platform/controller/app.ts";
import { messageOf } from "../platform/error-message.ts";
import { NODE_REBOOT } from "./controller.ts";

// The Functions Framework entry, for local testing.

export const { app, settings, log } = await createApp(NODE_REBOOT, process.env).catch((error: unknown) => {
  console.error(`config-watcher: ${messageOf(error)}`);
  process.exit(1);
});

http("nodeReboot", app);

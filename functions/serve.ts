import { CONFIG_WATCHER } from "./config-watcher/controller.ts";
import { createApp } from "./platform/controller/app.ts";
import { messageOf } from "./platform/error-message.ts";
import { closeOnSignal, listen } from "./platform/http/server.ts";
import { listenStandalone } from "./platform/source/standalone.ts";

// The production entry.

async function main(): Promise<void> {
  // The image's build loads everything once and exits, which fills Node's compile cache.
  if (process.argv.includes("--warm")) return;
  const start = process.argv.includes("--standalone") ? listenStandalone : listen;
  const { close } = await start(await createApp(CONFIG_WATCHER, process.env));
  closeOnSignal(close);
}

main().catch((error: unknown) => {
  console.error(`config-watcher: ${messageOf(error)}`);
  process.exit(1);
});

import { CONFIG_WATCHER } from "../config-watcher/controller.ts";
import { type Serve, serverOf } from "../platform/controller/serve.ts";

export const serve: Serve = serverOf(CONFIG_WATCHER);

import { parseArgs } from "node:util";
import { messageOf } from "./platform/error-message.ts";
import { type FrameworkFunction, listenOnFramework } from "./platform/http/framework.ts";
import { quote } from "./platform/printable.ts";

// `npm run dev`. The Functions Framework's own command has no option for its host.

/** Loading a module registers its target with the framework. */
const TARGETS = new Map<string, () => Promise<FrameworkFunction>>([
  ["configWatcher", () => import("./index.ts")],
  ["expose", () => import("./expose/index.ts")],
  ["nodeReboot", () => import("./node-reboot/index.ts")],
]);

try {
  const { target, port } = parseArgs({
    options: { target: { type: "string", default: "configWatcher" }, port: { type: "string" } },
  }).values;
  const load = TARGETS.get(target);
  if (!load)
    throw new Error(`There is no target ${quote(target)}. Use one of ${[...TARGETS.keys()].join(", ")}.`);
  if (port !== undefined) process.env.PORT = port;
  const { address, port: bound } = await listenOnFramework(target, await load());
  console.log(`Serving function ${target} on ${address}, port ${bound}.`);
} catch (error) {
  console.error(`config-watcher: ${messageOf(error)}`);
  process.exit(1);
}

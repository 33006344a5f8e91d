import { Argument, Command } from "commander";
import { messageOf } from "../../functions/platform/error-message.ts";
import type { Demo } from "./demo.ts";
import type { Defer } from "./stage.ts";

const DEMOS = {
  "config-watcher": () => import("./config-watcher.ts"),
  expose: () => import("./expose.ts"),
  "node-reboot": () => import("./node-reboot.ts"),
} satisfies Record<string, () => Promise<{ play: Demo }>>;

const command = new Command("npm run demo --")
  .description("Shows a controller at work, on a local control plane.")
  .addArgument(new Argument("[controller]").choices(Object.keys(DEMOS)).default("config-watcher"))
  .option("--keep", "leave everything running until Ctrl-C, for your own kubectl")
  .option("--context <name>", "use a scratch namespace of this cluster instead, such as kind or minikube")
  .showHelpAfterError()
  .parse();

const interruption = new AbortController();
const { signal } = interruption;
const cleanups: Parameters<Defer>[0][] = [];
const defer: Defer = (cleanup) => void cleanups.unshift(cleanup);

function catchInterrupt(): AbortSignal {
  for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => interruption.abort());
  return signal;
}

function fail(message: string, exitCode = 1): void {
  console.error(`\n${message}`);
  process.exitCode = exitCode;
}

try {
  const { play }: { play: Demo } = await DEMOS[command.processedArgs[0] as keyof typeof DEMOS]();
  await play({ ...command.opts<{ keep?: boolean; context?: string }>(), defer, catchInterrupt });
} catch (error) {
  if (signal.aborted) fail("Interrupted.", 130);
  else fail(`The demo failed. ${messageOf(error)}`);
}
for (const cleanup of cleanups) {
  await cleanup().catch((error: unknown) => fail(`Could not clear everything away: ${messageOf(error)}`));
}

import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { MINUTE } from "../../functions/platform/duration.ts";
import { messageOf } from "../../functions/platform/error-message.ts";
import { sendPing, startSource } from "../cluster/source.ts";
import { type RunningFunction, startFunction } from "./framework.ts";
import { heading, say } from "./screen.ts";
import { contextStage, type Defer, localStage, type Stage } from "./stage.ts";
import { tellStory } from "./story.ts";
import { CONFIG_MAP } from "./webapp.ts";

const options = new Command("npm run demo --")
  .description("Edits a ConfigMap and shows its Pods being replaced, on a local control plane.")
  .option("--keep", "leave everything running until Ctrl-C, for your own kubectl")
  .option("--context <name>", "use a scratch namespace of this cluster instead, such as kind or minikube")
  .showHelpAfterError()
  .parse()
  .opts<{ keep?: boolean; context?: string }>();

const interruption = new AbortController();
const { signal } = interruption;
const cleanups: Parameters<Defer>[0][] = [];
const defer: Defer = (cleanup) => void cleanups.unshift(cleanup);

async function run(): Promise<void> {
  heading("Starting");
  const { context } = options;
  const stage = await (context === undefined
    ? localStage(process.env, defer)
    : contextStage(context, process.env, defer));
  // Not sooner: Ctrl-C must be able to end a download, and a local cluster clears itself away.
  for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => interruption.abort());
  say(`Cluster    ${stage.description}`);
  say(`Namespace  ${stage.namespace}`);

  const running = await startFunction(stage, process.env, defer);
  say(`Function   configWatcher on the Functions Framework, at ${running.url}`);
  const source = await startSource(stage.kubernetes, { sink: running.url, namespaces: [stage.namespace] });
  defer(() => source.stop());
  say("Source     a stand-in for Knative's ApiServerSource");

  try {
    await tellStory(stage, running.url, signal, defer);
  } catch (cause) {
    const log = readFileSync(running.logFile, "utf8").trimEnd().split("\n").slice(-15).join("\n");
    throw new Error(
      `${messageOf(cause)}\nThe Events above, or the end of the function's log, should say why:\n${log}`,
      { cause },
    );
  }
  if (options.keep) await keepRunning(stage, running);
  else console.log("\nTo try it with your own kubectl: npm run demo -- --keep");
}

async function keepRunning({ shell }: Stage, { url, logFile }: RunningFunction): Promise<void> {
  heading("Still running. Ctrl-C stops it and removes everything. In another terminal:");
  if (shell.setup) say(shell.setup);
  say(`${shell.kubectl} patch configmap ${CONFIG_MAP} -p '{"data":{"message":"My own message"}}'`);
  say(`${shell.kubectl} describe configmap ${CONFIG_MAP}`);
  say(`tail -f ${logFile}\n`);
  // Sweeps, as the PingSource would start them.
  while (await sleep(5 * MINUTE, true, { signal }).catch(() => false)) await sendPing(url);
}

function fail(message: string, exitCode = 1): void {
  console.error(`\n${message}`);
  process.exitCode = exitCode;
}

try {
  await run();
} catch (error) {
  if (signal.aborted) fail("Interrupted.", 130);
  else fail(`The demo failed. ${messageOf(error)}`);
}
for (const cleanup of cleanups) {
  await cleanup().catch((error: unknown) => fail(`Could not clear everything away: ${messageOf(error)}`));
}

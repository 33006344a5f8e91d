import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE } from "../../functions/platform/duration.ts";
import { messageOf } from "../../functions/platform/error-message.ts";
import { sendPing, startSource } from "../cluster/source.ts";
import type { DemoOptions } from "./demo.ts";
import { type RunningFunction, startFunction } from "./framework.ts";
import { heading, say } from "./screen.ts";
import { contextStage, localStage, type Stage } from "./stage.ts";
import { tellStory } from "./story.ts";
import { CONFIG_MAP } from "./webapp.ts";

/** Edits a ConfigMap, and shows its Pods being replaced. */
export async function play({ context, keep, defer, catchInterrupt }: DemoOptions): Promise<void> {
  heading("Starting");
  const stage = await (context === undefined
    ? localStage(process.env, defer)
    : contextStage(context, process.env, defer));
  const signal = catchInterrupt();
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
  if (keep) await keepRunning(stage, running, signal);
  else console.log("\nTo try it with your own kubectl: npm run demo -- --keep");
}

async function keepRunning(
  { shell }: Stage,
  { url, logFile }: RunningFunction,
  signal: AbortSignal,
): Promise<void> {
  heading("Still running. Ctrl-C stops it and removes everything. In another terminal:");
  if (shell.setup) say(shell.setup);
  say(`${shell.kubectl} patch configmap ${CONFIG_MAP} -p '{"data":{"message":"My own message"}}'`);
  say(`${shell.kubectl} describe configmap ${CONFIG_MAP}`);
  say(`tail -f ${logFile}\n`);
  // Sweeps, as the PingSource would start them.
  while (await sleep(5 * MINUTE, true, { signal }).catch(() => false)) await sendPing(url);
}

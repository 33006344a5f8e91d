import { createInterface } from "node:readline/promises";
import { count, listOf } from "../../functions/platform/phrases.ts";
import { say, warn } from "../output.ts";
import { describeOwned, type Owned } from "./owned.ts";

/** What the present install would lose. An old bundle is no loss: every upgrade leaves one. */
export function describeLosses(prune: Owned[], forgotten: string[], home: string): string[] {
  const lost = prune.filter(({ kind }) => kind !== "ConfigMap").map((each) => describeOwned(each, home));
  return [
    ...(forgotten.length > 0
      ? [`The present install has ${forgotten.join(" ")}, which this command leaves out. --reuse keeps them.`]
      : []),
    ...(lost.length > 0 ? [`This prunes ${count(lost.length, "object")}: ${listOf(lost, 12)}.`] : []),
  ];
}

/** Asks on a terminal. A pipeline has nobody to ask, so there it warns and goes on. */
export async function confirmLosses(losses: string[]): Promise<boolean> {
  if (losses.length === 0) return true;
  if (!process.stdin.isTTY || !process.stdout.isTTY) {
    for (const loss of losses) warn(loss);
    return true;
  }
  for (const loss of losses) say({ text: loss, colour: "yellow" });
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  try {
    // Ctrl-C and Ctrl-D close the terminal, and before Node 24 leave the question unanswered.
    const closed = new Promise<string>((resolve) => terminal.once("close", () => resolve("")));
    const answer = await Promise.race([closed, terminal.question("Go on? [y/N] ")]);
    return /^y(es)?$/i.test(answer.trim());
  } finally {
    terminal.close();
  }
}

import { fork } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import path from "node:path";
import { build } from "esbuild";
import type { Result, Task } from "./worker.ts";

/** From here a bundle finds the installed packages. */
const CACHE = path.resolve(import.meta.dirname, "../../node_modules/.cache");
/** A run makes much short-lived garbage, and every core has a process of its own already. */
const NODE_OPTIONS = ["--single-threaded-gc", "--min-semi-space-size=64", "--max-semi-space-size=64"];

/** Runs the tasks in so many child processes. The results come in the order of the tasks. */
export async function runAll(tasks: Task[], processes: number, onResult?: () => void): Promise<Result[]> {
  if (tasks.length === 0) return [];
  const results: Result[] = [];
  const queue = tasks.entries();
  const work = async (bundle: string): Promise<void> => {
    const child = fork(bundle, { execArgv: NODE_OPTIONS });
    try {
      for (const [index, task] of queue) {
        results[index] = await new Promise<Result>((resolve, reject) => {
          child.removeAllListeners("exit");
          child.once("exit", () => reject(new Error(`The simulator itself failed, on seed ${task.seed}.`)));
          child.once("message", resolve).send(task);
        });
        onResult?.();
      }
    } finally {
      child.kill();
    }
  };
  await withBundle((bundle) =>
    Promise.all(Array.from({ length: Math.min(processes, tasks.length) }, () => work(bundle))),
  );
  return results;
}

/** tsx sets the name of every closure as it is made, which slows a run down. A bundle does not. */
async function withBundle(use: (file: string) => Promise<unknown>): Promise<void> {
  mkdirSync(CACHE, { recursive: true });
  const folder = mkdtempSync(path.join(CACHE, "simulator-"));
  const outfile = path.join(folder, "worker.mjs");
  try {
    const entryPoints = [path.join(import.meta.dirname, "worker.ts")];
    await build({
      entryPoints,
      outfile,
      bundle: true,
      packages: "external",
      platform: "node",
      format: "esm",
    });
    await use(outfile);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

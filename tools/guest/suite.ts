import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import path from "node:path";
import { afterThisProcess } from "../cluster/daemon.ts";
import { type Target, TARGET_VARIABLE, writeTarget } from "./target.ts";

export interface SuiteOptions {
  /** Runs the tests with this text in their names. */
  only?: string | undefined;
  record?: boolean | undefined;
}

const ROOT = path.resolve(import.meta.dirname, "../..");
const VITEST = path.join(ROOT, "node_modules/vitest/vitest.mjs");

/** Resolves to Vitest's exit code. */
export async function runSuite(
  target: Target,
  { only, record }: SuiteOptions,
  signal?: AbortSignal,
): Promise<number> {
  signal?.throwIfAborted();
  const report = path.join(target.access.directory, "report.json");
  const reporters = ["--reporter=verbose", "--reporter=json", `--outputFile.json=${report}`];
  // In a process group of its own, so that one signal ends its workers and the functions that they have started.
  const child = spawn(process.execPath, [VITEST, "run", ...reporters, ...selection(target, only)], {
    cwd: ROOT,
    env: {
      ...process.env,
      TMPDIR: target.access.directory,
      [TARGET_VARIABLE]: writeTarget({ ...target, record }),
    },
    detached: true,
    stdio: ["ignore", "inherit", "inherit"],
  });
  await once(child, "spawn");
  const group = -Number(child.pid);
  const cancelKill = afterThisProcess(`kill -9 "$1"`, String(group));
  const kill = (): void => void process.kill(group, "SIGKILL");
  signal?.addEventListener("abort", kill);
  await once(child, "exit");
  signal?.removeEventListener("abort", kill);
  cancelKill();
  if (child.exitCode !== 0) return child.exitCode ?? 1;

  // Vitest counts it a success if it has left every test out.
  const { numPassedTests } = JSON.parse(await readFile(report, "utf8")) as { numPassedTests: number };
  if (numPassedTests === 0) throw new Error(`No test has "${only}" in its name. The names are listed above.`);
  return 0;
}

function selection({ guest }: Target, only: string | undefined): string[] {
  const pattern = only?.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return [
    "--project=node",
    ...(guest ? ["--project=guest"] : []),
    ...(pattern ? [`--testNamePattern=${pattern}`] : []),
  ];
}

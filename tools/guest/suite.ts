import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import path from "node:path";
import { afterThisProcess } from "../cluster/daemon.ts";
import { type Target, TARGET_VARIABLE, writeTarget } from "./target.ts";

export interface SuiteOptions {
  /** Runs the tests with any of these texts in their names. */
  only?: string[] | undefined;
  record?: boolean | undefined;
  /** Runs the test of node-reboot in place of the others, which count on a single Node. */
  reboot?: boolean | undefined;
  /** Adds the test that needs Knative. It runs this image, if one is named. */
  knative?: string | true | undefined;
}

const ROOT = path.resolve(import.meta.dirname, "../..");
const VITEST = path.join(ROOT, "node_modules/vitest/vitest.mjs");

/** Resolves to Vitest's exit code. */
export async function runSuite(target: Target, options: SuiteOptions, signal?: AbortSignal): Promise<number> {
  signal?.throwIfAborted();
  const { record, knative } = options;
  const image = knative === true ? undefined : knative;
  const report = path.join(target.access.directory, "report.json");
  const reporters = ["--reporter=verbose", "--reporter=json", `--outputFile.json=${report}`];
  // In a process group of its own, so that one signal ends its workers and the functions that they have started.
  const child = spawn(process.execPath, [VITEST, "run", ...reporters, ...selection(target, options)], {
    cwd: ROOT,
    env: {
      ...process.env,
      TMPDIR: target.access.directory,
      [TARGET_VARIABLE]: writeTarget({ ...target, record, image }),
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
  if (numPassedTests === 0) throw new Error("No test has that in its name. The names are listed above.");
  return 0;
}

/** Vitest's flags for the tests that are asked for, and that this cluster can run. */
export function selection({ guest }: Target, { only, reboot, knative }: SuiteOptions): string[] {
  const projects = reboot
    ? ["reboot"]
    : ["node", ...(guest ? ["guest"] : []), ...(knative ? ["knative"] : [])];
  const pattern = only?.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  return [
    ...projects.map((name) => `--project=${name}`),
    ...(pattern ? [`--testNamePattern=${pattern}`] : []),
  ];
}

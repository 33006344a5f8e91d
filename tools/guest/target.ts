import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { ClusterAccess } from "../cluster/access.ts";
import type { Machine } from "./network.ts";

/** The cluster that the suite runs on, and what is asked of it. */
export interface Target {
  access: ClusterAccess;
  /** Only if its Node is our guest, which pulls no image. */
  guest?: Guest;
  /** Whether to write what the kubelet reports to the fixture. */
  record?: boolean | undefined;
  /** An image of ours that the cluster can pull, for the test on Knative. */
  image?: string | undefined;
  /** Marks this run's namespaces, so that they can be found again after Ctrl-C. */
  run: string;
}

export interface Guest {
  /** One, unless they are to be rebooted. */
  machines: Machine[];
  /** The path of the program, for making images. */
  busybox: string;
  /** For `callRemote`, with the milliseconds for which it stays down. */
  restartApiServer: string;
  /** For `callRemote`, with a `Program`. It answers with the folder of that program's files. */
  findProgram: string;
}

export const TARGET_VARIABLE = "CONFIG_WATCHER_NODE_TARGET";
export const RUN_LABEL = "test.k8spatterns.io/run";

/** Returns the value for `TARGET_VARIABLE`: the name of a file, since the target holds a token. */
export function writeTarget(target: Target): string {
  const file = path.join(target.access.directory, "target.json");
  writeFileSync(file, JSON.stringify(target), { mode: 0o600 });
  return file;
}

export function readTarget(env: NodeJS.ProcessEnv): Target {
  const file = env[TARGET_VARIABLE];
  if (!file) throw new Error("These tests need a real kubelet. Run them with npm run test:node.");
  return JSON.parse(readFileSync(file, "utf8")) as Target;
}

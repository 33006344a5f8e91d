import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { afterThisProcess } from "../cluster/daemon.ts";

export interface Isolation {
  /** Whether it gets a network of its own, with no way out. */
  ownNetwork: boolean;
  /** Its `TMPDIR`. */
  directory: string;
  signal: AbortSignal;
}

/**
 * Runs one of this folder's programs in a process namespace of its own, and resolves to its exit code. When it ends,
 * however it ends, the kernel ends all that it has started. The namespaces have no names, so they go with it.
 */
export async function runIsolated(
  program: string,
  input: object,
  { ownNetwork, directory, signal }: Isolation,
): Promise<number> {
  signal.throwIfAborted();
  const namespaces = [...(ownNetwork ? ["--net"] : []), "--pid", "--mount-proc", "--kill-child"];
  const command = [process.execPath, "--import", "tsx", path.join(import.meta.dirname, program)];
  // Detached, so that Ctrl-C reaches only this process.
  const child = spawn("unshare", [...namespaces, ...command, JSON.stringify(input)], {
    env: { ...process.env, TMPDIR: directory },
    detached: true,
    stdio: ["ignore", "inherit", "inherit"],
  });
  const cancelKill = afterThisProcess(`kill -9 "$1"`, String(child.pid));
  const kill = (): void => void child.kill("SIGKILL");
  signal.addEventListener("abort", kill);
  await once(child, "exit");
  signal.removeEventListener("abort", kill);
  cancelKill();
  return child.exitCode ?? 1;
}

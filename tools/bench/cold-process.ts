import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Launch } from "./rig.ts";

export interface ColdProcess {
  /** Resolves the moment that the process prints its port. A poll would round the time up to its interval. */
  listening: () => Promise<{ url: string }>;
  /** Resolves when it has exited with 0. */
  succeeded: () => Promise<void>;
  stop: () => Promise<void>;
}

export function spawnCold({ command: [node, ...parameters], env }: Launch): ColdProcess {
  const child = spawn(node, parameters, {
    env: { PATH: process.env.PATH, HOST: "127.0.0.1", PORT: "0", ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const kill = (): void => void child.kill("SIGKILL");
  process.once("exit", kill);
  const closed = once(child, "close").finally(() => process.off("exit", kill));
  let output = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => (output += text));
  const announced = new Promise<{ url: string }>((resolve) => {
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      const port = /"port":(\d+)\D/.exec((output += text))?.[1];
      if (port) resolve({ url: `http://127.0.0.1:${port}` });
    });
  });
  const failure = (): Error => new Error(`${parameters.at(-1)} exited with ${child.exitCode}: ${output}`);

  return {
    listening: () => Promise.race([announced, closed.then(() => Promise.reject(failure()))]),
    async succeeded() {
      await closed;
      if (child.exitCode !== 0) throw failure();
    },
    async stop() {
      child.kill("SIGTERM");
      await closed;
    },
  };
}

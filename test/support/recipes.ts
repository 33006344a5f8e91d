import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect } from "vitest";
import { writeKubeconfig } from "../../tools/cluster/access.ts";
import { CLI } from "./cli.ts";

const root = path.resolve(import.meta.dirname, "../..");

/** By heading, the shell blocks of docs/recipes.md, each as its lines. */
export const RECIPES = new Map(
  readFileSync(path.join(root, "docs/recipes.md"), "utf8")
    .split(/^## /m)
    .map((section) => {
      const blocks = [...section.matchAll(/^```sh\n(.*?)\n```/gms)].map(([, text]) => text.split("\n"));
      return [section.slice(0, section.indexOf("\n")), blocks] as const;
    })
    .filter(([, blocks]) => blocks.length > 0),
);

/** test/node/recipes.test.ts runs these. */
export const ON_A_REAL_NODE = ["Reload nginx", "Check a value before it goes out"];

/** A shell in a folder with the examples, whose kubeconfig is the administrator's in this namespace unless one is given. */
export function terminalOf(shop, kubeconfig?: string) {
  const { access, namespace } = shop;
  const cwd = path.join(access.directory, `recipes-${namespace}`);
  mkdirSync(cwd);
  cpSync(path.join(root, "examples"), path.join(cwd, "examples"), { recursive: true });
  // No Knative Service leads to this install, and other tests have installs of their own.
  const command = `#!/bin/sh\nexec "${process.execPath}" "${CLI}" --state-namespace ${namespace} "$@"\n`;
  writeFileSync(path.join(cwd, "config-watcher"), command, { mode: 0o755 });
  const env = {
    PATH: [cwd, path.dirname(access.kubectl), process.env.PATH].join(path.delimiter),
    HOME: access.directory,
    KUBECONFIG: kubeconfig ?? writeKubeconfig(access, { token: access.adminToken, namespace }),
    RESTART_STRATEGY: "auto",
  };

  function start(line: string) {
    // In a process group of its own, so that a signal reaches the command as Ctrl-C would.
    const child = spawn("bash", ["-o", "pipefail", "-c", line], { cwd, env, detached: true });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
    const signal = (name: NodeJS.Signals) =>
      child.exitCode === null && child.signalCode === null && process.kill(-child.pid!, name);
    shop.cleanups.push(() => signal("SIGKILL"));
    return { output: () => output, ended: once(child, "close").then(([code]) => code), signal };
  }

  /** Each line must exit with 0, or as its comment says. Resolves to all that they printed. */
  async function run(lines: string[]) {
    let printed = "";
    for (const line of lines) {
      const { ended, output } = start(line);
      const code = await ended;
      expect(code, `${line}\n${output()}`).toBe(Number(/# exits (\d)/.exec(line)?.[1] ?? 0));
      printed += output();
    }
    return printed;
  }
  return { start, run, write: (name: string, text: string) => writeFileSync(path.join(cwd, name), text) };
}

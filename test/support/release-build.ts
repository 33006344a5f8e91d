import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";
import { promisify } from "node:util";

const run = promisify(execFile);

/** The commit of each release, by its short name. */
export const RELEASES = {
  "69d4908": "69d490858dba2dbdfab2a79cb37b48be5c40d1f3",
  "8cda5c6": "8cda5c61a6b0c0cb16a0bb9209aad5b1ace8eec0",
};

/** Builds a release's server from the git history, with its own locked dependencies, once. Resolves to its entry. */
export async function buildRelease(commit: string): Promise<string> {
  const cache = path.join(process.env.XDG_CACHE_HOME || path.join(homedir(), ".cache"), "config-watcher");
  const entry = path.join(cache, `release-${commit}`, "serve.cjs");
  if (existsSync(entry)) return entry;

  await mkdir(cache, { recursive: true });
  const cwd = await mkdtemp(path.join(cache, "building-"));
  try {
    const root = path.resolve(import.meta.dirname, "../..");
    await run("git", ["archive", `--output=${cwd}/source.tar`, commit], { cwd: root }).catch((cause) => {
      throw new Error(
        `Release ${commit} is not in this copy's git history. Use a full clone, or run: git fetch --unshallow`,
        { cause },
      );
    });
    await run("tar", ["-xf", "source.tar"], { cwd });
    await run("npm", ["ci", "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund"], { cwd });
    await run("npm", ["run", "build"], { cwd });
    await rename(path.join(cwd, "dist/server"), path.dirname(entry)).catch((error) => {
      // Another run may have built it meanwhile.
      if (!existsSync(entry)) throw error;
    });
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
  return entry;
}

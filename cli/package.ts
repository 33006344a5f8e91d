import { existsSync, readFileSync } from "node:fs";
import path from "node:path";

/** This code runs from cli in a checkout and from dist once bundled, so the way up differs. */
function findRoot(folder: string): string {
  if (existsSync(path.join(folder, "package.json"))) return folder;
  if (path.dirname(folder) === folder)
    throw new Error("config-watcher has been moved out of its package. Install the package again.");
  return findRoot(path.dirname(folder));
}

export const PACKAGE_ROOT: string = findRoot(import.meta.dirname);

export function packageVersion(): string {
  return JSON.parse(readFileSync(path.join(PACKAGE_ROOT, "package.json"), "utf8")).version;
}

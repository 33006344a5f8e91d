// Plain JavaScript with no imports from packages, because it runs before anything is installed.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));

/**
 * @param {string} file
 * @returns {number} When it last changed, or 0 if it does not exist.
 */
function changedAt(file) {
  return statSync(path.join(root, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

// npm writes this file last, so an interrupted install counts as none. An install with
// `--omit=dev` writes it too, but has no tsx.
const installedAt = changedAt("node_modules/.package-lock.json");
if (installedAt < changedAt("package-lock.json") || changedAt("node_modules/tsx") === 0) {
  console.error("Installing the dependencies.");
  // Through a shell, because npm is a batch file on Windows.
  const { status } = spawnSync("npm ci --ignore-scripts --include=dev --no-audit --no-fund", {
    cwd: root,
    shell: true,
    stdio: "inherit",
  });
  if (status !== 0) {
    console.error("The dependencies could not be installed. Run `npm ci` to see why, then try again.");
    process.exitCode = 1;
  }
}

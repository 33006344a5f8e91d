import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";

// Some runtimes set no HOME, and the container's user is in no passwd file. Node's `homedir` then throws.
const SCRIPT = `
  import fs from "node:fs";
  import { syncBuiltinESMExports } from "node:module";
  import os from "node:os";
  const { existsSync, readFileSync } = fs;
  const isAccount = (file) => String(file).includes("/serviceaccount/");
  os.homedir = () => { throw new Error("uv_os_homedir returned ENOENT"); };
  fs.existsSync = (file) => isAccount(file) || existsSync(file);
  fs.readFileSync = (file, ...rest) => (isAccount(file) ? "shop" : readFileSync(file, ...rest));
  syncBuiltinESMExports();
  const { loadConnection } = await import("./functions/platform/kubernetes/kubeconfig.ts");
  console.log(loadConnection({}).server.host);
`;

test("a Pod with no home directory finds its service account", () => {
  const env = { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: "6443" };
  const args = ["--import", "tsx", "--input-type", "module", "--eval", SCRIPT];
  const { stdout, stderr } = spawnSync(process.execPath, args, { env, encoding: "utf8" });
  expect({ stdout, stderr }).toEqual({ stdout: "127.0.0.1:6443\n", stderr: "" });
});

import { execFile } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm, stat } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { DAY, formatDuration, SECOND } from "../../functions/platform/duration.ts";
import { messageOf } from "../../functions/platform/error-message.ts";
import { isRecord } from "../../functions/platform/json.ts";
import { installRelease, KUBERNETES_VERSION, officialReleases, type Release } from "./releases.ts";

export interface Binaries {
  etcd: string;
  apiServer: string;
  controllerManager: string;
  kubectl: string;
}

export interface InstallOptions {
  progress?: (line: string) => void;
  releases?: Release[];
}

const PROGRAMS = ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"];
const PACKAGES = [
  `kubernetes-server=${KUBERNETES_VERSION}`,
  `kubernetes-client=${KUBERNETES_VERSION}`,
  "etcd",
];
const STAGING = "unfinished-";

/** Takes `CONFIG_WATCHER_BIN_DIR`, else PATH, else the cache, which it fills from conda-forge or the releases. */
export async function findBinaries(
  env: NodeJS.ProcessEnv,
  {
    progress = (line) => console.error(line),
    releases = officialReleases(process.platform, process.arch),
  }: InstallOptions = {},
): Promise<Binaries> {
  if (env.CONFIG_WATCHER_BIN_DIR) return inNamedFolder(path.resolve(env.CONFIG_WATCHER_BIN_DIR));

  const cache = path.join(env.XDG_CACHE_HOME || path.join(env.HOME || homedir(), ".cache"), "config-watcher");
  const installed = path.resolve(cache, `kubernetes-${KUBERNETES_VERSION}-${process.arch}`);
  const present = binariesIn(searchPath(env)) ?? binariesIn([path.join(installed, "bin")]);
  if (present) return present;

  const ways: ((prefix: string) => Promise<void>)[] = [];
  for (const name of ["micromamba", "mamba", "conda"]) {
    const conda = findProgram(name, searchPath(env));
    if (conda) ways.push((prefix) => installFromConda(conda, prefix, env, progress));
  }
  if (releases.length > 0) {
    ways.push(async (prefix) => {
      const bin = path.join(prefix, "bin");
      await mkdir(bin, { recursive: true });
      for (const release of releases) await installRelease(release, bin, progress);
    });
  }

  const failures: string[] = [];
  for (const way of ways) {
    try {
      progress(`Installing etcd and Kubernetes ${KUBERNETES_VERSION} into ${installed}. This happens once.`);
      return await installAtomically(installed, way);
    } catch (error) {
      failures.push(messageOf(error));
      progress(`That failed: ${messageOf(error)}`);
    }
  }
  throw new Error(installAdvice(failures));
}

/** Few clusters run it, so an install without it is good enough for the rest. */
export function findScheduler({ apiServer }: Binaries, env: NodeJS.ProcessEnv): string {
  const folder = path.dirname(apiServer);
  const scheduler = findProgram("kube-scheduler", [folder, ...searchPath(env)]);
  if (scheduler) return scheduler;
  throw new Error(
    `This cluster needs kube-scheduler, which is neither in ${folder} nor on PATH. ` +
      "Add it. If that folder is in config-watcher's cache, remove it to have everything installed again.",
  );
}

/** Someone with a cluster of their own has kubectl, and needs no control plane. */
export async function findKubectl(env: NodeJS.ProcessEnv): Promise<string> {
  return findProgram("kubectl", searchPath(env)) ?? (await findBinaries(env)).kubectl;
}

function searchPath(env: NodeJS.ProcessEnv): string[] {
  return (env.PATH ?? "").split(path.delimiter).filter(Boolean);
}

function findProgram(name: string, folders: string[]): string | undefined {
  return folders.map((folder) => path.resolve(folder, name)).find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

function binariesIn(folders: string[]): Binaries | undefined {
  const [etcd, apiServer, controllerManager, kubectl] = PROGRAMS.map((name) => findProgram(name, folders));
  if (!etcd || !apiServer || !controllerManager || !kubectl) return undefined;
  return { etcd, apiServer, controllerManager, kubectl };
}

function missingFrom(folder: string): string {
  return PROGRAMS.filter((name) => !findProgram(name, [folder])).join(", ");
}

function inNamedFolder(folder: string): Binaries {
  const binaries = binariesIn([folder]);
  if (binaries) return binaries;
  throw new Error(
    `CONFIG_WATCHER_BIN_DIR is ${folder}, which has no executable ${missingFrom(folder)}. ` +
      "Add what is missing, or unset it to have everything installed.",
  );
}

/** An install gets its final name only when complete. These Go programs do not mind being moved. */
async function installAtomically(target: string, fill: (prefix: string) => Promise<void>): Promise<Binaries> {
  const cache = path.dirname(target);
  await mkdir(cache, { recursive: true });
  await removeAbandoned(cache);
  const staging = await mkdtemp(path.join(cache, STAGING));
  try {
    const prefix = path.join(staging, "prefix");
    await fill(prefix);
    const missing = missingFrom(path.join(prefix, "bin"));
    if (missing) throw new Error(`the install ended without ${missing}`);
    // Another run may have finished first, and be using its copy.
    if (!binariesIn([path.join(target, "bin")])) {
      await rm(target, { recursive: true, force: true });
      await rename(prefix, target);
    }
    return inNamedFolder(path.join(target, "bin"));
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

/** A younger one may belong to an install that is still running. */
async function removeAbandoned(cache: string): Promise<void> {
  for (const name of await readdir(cache)) {
    if (!name.startsWith(STAGING)) continue;
    const folder = path.join(cache, name);
    if (Date.now() - (await stat(folder)).mtimeMs > DAY) await rm(folder, { recursive: true, force: true });
  }
}

async function installFromConda(
  conda: string,
  prefix: string,
  env: NodeJS.ProcessEnv,
  progress: (line: string) => void,
): Promise<void> {
  const name = path.basename(conda);
  const started = Date.now();
  progress(`Asking ${name} for ${PACKAGES.join(" ")} from conda-forge`);
  const ticker = setInterval(
    () => progress(`  still at it after ${formatDuration(Date.now() - started)}`),
    10 * SECOND,
  );
  try {
    const options = [
      "--yes",
      "--quiet",
      "--prefix",
      prefix,
      "--override-channels",
      "--channel",
      "conda-forge",
    ];
    await promisify(execFile)(conda, ["create", ...options, ...PACKAGES], { env });
  } catch (cause) {
    const output = isRecord(cause) && typeof cause.stderr === "string" ? cause.stderr.trim() : "";
    throw new Error(`${name}: ${output.split("\n").slice(-3).join(" ") || messageOf(cause)}`, { cause });
  } finally {
    clearInterval(ticker);
  }
}

function installAdvice(failures: string[]): string {
  return [
    `The local cluster needs ${PROGRAMS.join(", ")}, and they could not be installed.`,
    ...failures.map((failure) => `  - ${failure}`),
    "On Linux, put them on PATH or name their folder in CONFIG_WATCHER_BIN_DIR. For example:",
    `  micromamba create --yes --prefix ~/k8s --channel conda-forge ${PACKAGES.join(" ")}`,
    "  export CONFIG_WATCHER_BIN_DIR=~/k8s/bin",
    "On macOS or Windows, run the demo in kind or minikube instead: npm run demo -- --context NAME",
  ].join("\n");
}

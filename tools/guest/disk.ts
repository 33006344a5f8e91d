import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import {
  chmod,
  copyFile,
  mkdir,
  readdir,
  readFile,
  rename,
  rm,
  stat,
  symlink,
  writeFile,
} from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";
import { extractPackages, SUITE } from "./debian.ts";
import { run } from "./run.ts";

export interface Disk {
  image: string;
  kernel: string;
  /** A static program, which is all that the smallest container image holds. */
  busybox: string;
}

export const CACHE = path.resolve(
  process.env.XDG_CACHE_HOME || path.join(homedir(), ".cache"),
  "config-watcher",
);

const PACKAGES = [
  "linux-image-cloud-amd64",
  "kmod",
  "busybox-static",
  // BusyBox's lacks --no-canonicalize, with which the kubelet mounts a subPath.
  "mount",
  "iptables",
  "conntrack",
  "containerd",
  "crun",
  "containernetworking-plugins",
  // Only a guest that is to be rebooted starts it.
  "systemd",
];
const SCRIPTS = ["init", "take-order"].map((name) => path.join(import.meta.dirname, "files", name));

/** The cached disk, built first if its recipe has changed. `staging` is a scratch folder in the cache. */
export async function findDisk(kubernetesFolder: string, staging: string): Promise<Disk> {
  const programs = ["kubelet", "kube-proxy"].map((name) => path.join(kubernetesFolder, name));
  const missing = programs.filter((program) => !existsSync(program));
  if (missing.length > 0) {
    throw new Error(
      `The guest needs ${missing.join(" and ")}. conda-forge's kubernetes-server has them: install micromamba ` +
        "and remove that folder from config-watcher's cache, or name another in CONFIG_WATCHER_BIN_DIR.",
    );
  }

  const folder = path.join(CACHE, `guest-${await recipeHash(programs)}`);
  if (!existsSync(folder)) {
    console.error(`Building the guest's disk from Debian ${SUITE} into ${folder}. This happens once.`);
    const unfinished = path.join(staging, "disk");
    await build(path.join(staging, "root"), diskIn(unfinished), programs);
    // Another run may have finished first, and be using its copy.
    if (!existsSync(folder)) await rename(unfinished, folder);
  }
  return diskIn(folder);
}

function diskIn(folder: string): Disk {
  const file = (name: string): string => path.join(folder, name);
  return { image: file("root.ext4"), kernel: file("vmlinuz"), busybox: file("busybox") };
}

/** The recipe is this code and all that it copies in. A program's size stands for its 60 MB of content. */
async function recipeHash(programs: string[]): Promise<string> {
  const hash = createHash("sha256");
  const code = ["disk.ts", "debian.ts"].map((name) => path.join(import.meta.dirname, name));
  for (const file of [...code, ...SCRIPTS]) hash.update(await readFile(file));
  for (const program of programs) hash.update(`${program} ${(await stat(program)).size}`);
  return hash.digest("hex").slice(0, 12);
}

async function build(root: string, disk: Disk, programs: string[]): Promise<void> {
  const inRoot = (...parts: string[]): string => path.join(root, ...parts);
  await extractPackages(PACKAGES, root);
  const release = await finishInstall(root);
  for (const file of [...SCRIPTS, ...programs]) {
    const copy = inRoot("usr/local/bin", path.basename(file));
    await copyFile(file, copy);
    await chmod(copy, 0o755);
  }

  await mkdir(path.dirname(disk.image));
  await copyFile(inRoot(`boot/vmlinuz-${release}`), disk.kernel);
  await copyFile(inRoot("bin/busybox"), disk.busybox);
  // The file is sparse. A guest's writes are thrown away, so it needs no journal.
  await run("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", root, disk.image, "4G");
  await rm(root, { recursive: true });
}

/** Does what the packages' scripts would have done, and resolves to the kernel's release. */
async function finishInstall(root: string): Promise<string> {
  const inRoot = (name: string): string => path.join(root, name);
  const link = async (name: string, target: string): Promise<void> => {
    await rm(inRoot(name), { force: true });
    await symlink(target, inRoot(name));
  };
  for (const folder of ["busybox", "dev", "proc", "run", "sys", "tmp", "usr/local/bin", "var/log"])
    await mkdir(inRoot(folder), { recursive: true });
  await link("bin/sh", "/bin/busybox");
  await link("var/run", "/run");
  for (const name of ["iptables", "iptables-save", "iptables-restore"])
    await link(`usr/sbin/${name}`, "xtables-legacy-multi");

  const files = {
    passwd: "root:x:0:0::/root:/bin/sh\n",
    group: "root:x:0:\n",
    hosts: "127.0.0.1 localhost\n",
    "machine-id": `${"0".repeat(31)}1\n`,
    // mmdebstrap copies the host's, whose servers the guest cannot reach.
    "resolv.conf": "",
    // systemd's own targets need a journal, udev and more.
    "systemd/system/guest.target": "[Unit]\nDefaultDependencies=no\nAllowIsolate=yes\n",
  };
  for (const [name, text] of Object.entries(files)) {
    await rm(inRoot(`etc/${name}`), { force: true });
    await writeFile(inRoot(`etc/${name}`), text);
  }

  const [release = ""] = await readdir(inRoot("lib/modules"));
  await run("depmod", "--basedir", root, release);
  return release;
}

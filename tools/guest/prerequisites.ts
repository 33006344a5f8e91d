import { existsSync } from "node:fs";
import path from "node:path";
import { run, SYSTEM_PATH } from "./run.ts";

/** Each Debian package that the host needs, with a file or a program that shows it is there. */
const PACKAGES = {
  "qemu-system-x86": "qemu-system-x86_64",
  mmdebstrap: "mmdebstrap",
  "debian-archive-keyring": "/usr/share/keyrings/debian-archive-keyring.gpg",
  e2fsprogs: "mke2fs",
  iproute2: "ip",
  kmod: "depmod",
  "util-linux": "unshare",
};

const ELSEWHERE = "Or run the suite on a cluster of yours, such as kind: npm run test:node -- --context NAME";

/** Fails with all that this machine lacks to run a guest, and how to get it. */
export async function checkPrerequisites(): Promise<void> {
  const lacking = await whatIsLacking();
  if (lacking.length > 0) throw new Error([...lacking, ELSEWHERE].join("\n"));
}

async function whatIsLacking(): Promise<string[]> {
  const { platform, arch } = process;
  if (platform !== "linux" || arch !== "x64")
    return [`The guest needs Linux on x86-64, and this is ${platform} on ${arch}.`];

  const lacking: string[] = [];
  if (process.getuid?.() !== 0)
    lacking.push(
      'The guest needs root, for its disk and its network. Run: sudo env "PATH=$PATH" npm run test:node',
    );
  const missing = Object.entries(PACKAGES).flatMap(([name, sign]) => (isPresent(sign) ? [] : [name]));
  if (missing.length > 0)
    lacking.push(
      `The guest needs packages that are not installed. Run: apt-get install ${missing.join(" ")}`,
    );
  if (!existsSync("/dev/net/tun"))
    lacking.push(
      "The guest's network needs /dev/net/tun. Run modprobe tun, or give this container that device.",
    );
  if (lacking.length > 0) return lacking;

  return run("unshare", "--net", "--pid", "--fork", "--mount-proc", "true").then(
    () => [],
    () => ["The guest needs namespaces of its own, and unshare was refused. A container must be privileged."],
  );
}

function isPresent(sign: string): boolean {
  return SYSTEM_PATH.split(path.delimiter).some((folder) => existsSync(path.resolve(folder, sign)));
}

import { mkdir, symlink, writeFile } from "node:fs/promises";
import path from "node:path";
import { NODE_IMAGE } from "../../cli/install/bundle.ts";
import { copyInto, type Image } from "./image-archive.ts";
import { run } from "./run.ts";

// The guest reaches no registry. Its images are made here, under the names that any other cluster would pull.

export const BUSYBOX_IMAGE = "docker.io/library/busybox:1.37";

const COMMANDS = ["cat", "chown", "cut", "httpd", "kill", "ln", "mkdir", "mv", "sh", "sleep", "sync", "wget"];

/** Also every Pod's sandbox, which is why it sleeps unless it is given a command. */
export function busyboxImage(busybox: string): Image {
  return {
    name: BUSYBOX_IMAGE,
    command: ["sleep", "2147483647"],
    async fill(root) {
      await copyInto(root, busybox, "/bin/busybox");
      for (const name of COMMANDS) await link(root, `/bin/${name}`, "busybox");
    },
  };
}

/** Stands in for Node's own image: the Node that runs these tests, with its libraries and a shell. */
export function nodeImage(busybox: string): Image {
  return {
    name: NODE_IMAGE,
    command: ["node"],
    async fill(root) {
      await busyboxImage(busybox).fill(root);
      await link(root, "/usr/bin/env", "/bin/busybox");
      // As there, the user that our Pod runs as has no entry. crun 1.8 then sets no HOME.
      await mkdir(path.join(root, "etc"));
      await writeFile(path.join(root, "etc/passwd"), "root:x:0:0::/root:/bin/sh\n");
      const libraries = (await run("ldd", process.execPath)).match(/\/\S+(?= \(0x)/g) ?? [];
      // Each keeps its path, since some builds of Node look for their libraries beside themselves.
      for (const file of [process.execPath, ...libraries]) await copyInto(root, file);
      if (process.execPath !== "/usr/local/bin/node")
        await link(root, "/usr/local/bin/node", process.execPath);
    },
  };
}

export async function link(root: string, name: string, target: string): Promise<void> {
  await mkdir(path.dirname(path.join(root, name)), { recursive: true });
  await symlink(target, path.join(root, name));
}

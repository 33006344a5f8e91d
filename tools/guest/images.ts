import { createHash } from "node:crypto";
import { copyFile, mkdir, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { run } from "./run.ts";
import { inGuest } from "./shell.ts";

// The guest reaches no registry. Its images are made here, under the names that any other cluster would pull.

export const BUSYBOX_IMAGE = "docker.io/library/busybox:1.37";

/** Also every Pod's sandbox, which is why it sleeps unless it is given a command. */
export function loadBusyboxImage(busybox: string): Promise<void> {
  return loadImage(BUSYBOX_IMAGE, ["sleep", "2147483647"], async (root) => {
    await copyInto(root, busybox, "/bin/busybox");
    for (const name of ["sh", "cat", "httpd", "mkdir", "mv", "sleep", "wget"])
      await symlink("busybox", path.join(root, "bin", name));
  });
}

async function copyInto(root: string, file: string, name = file): Promise<void> {
  await mkdir(path.dirname(path.join(root, name)), { recursive: true });
  await copyFile(file, path.join(root, name));
}

/** One layer, in the format of `docker save`. It is not compressed, since the guest would be slow to undo that. */
async function loadImage(
  name: string,
  command: string[],
  fill: (root: string) => Promise<void>,
): Promise<void> {
  const folder = await mkdtemp(path.join(tmpdir(), "image-"));
  const file = (each: string): string => path.join(folder, each);
  try {
    await fill(file("root"));
    await mkdir(file("root/tmp"), { recursive: true });
    await run("tar", "-C", file("root"), "--mode=a+rX", "-cf", file("layer.tar"), ".");
    const digest = createHash("sha256")
      .update(await readFile(file("layer.tar")))
      .digest("hex");
    const config = {
      architecture: "amd64",
      os: "linux",
      config: { Env: ["PATH=/usr/local/bin:/bin"], Cmd: command },
      rootfs: { type: "layers", diff_ids: [`sha256:${digest}`] },
    };
    await writeFile(file("config.json"), JSON.stringify(config));
    const manifest = [{ Config: "config.json", RepoTags: [name], Layers: ["layer.tar"] }];
    await writeFile(file("manifest.json"), JSON.stringify(manifest));
    await run("tar", "-C", folder, "-cf", file("image.tar"), "manifest.json", "config.json", "layer.tar");
    await importArchive(file("image.tar"));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function importArchive(file: string): Promise<void> {
  // ctr stops reading at the archive's end mark. Input left unread would reset the connection.
  await inGuest("ctr --namespace k8s.io images import - && cat >/dev/null", await readFile(file));
}

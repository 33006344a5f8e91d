import { createHash } from "node:crypto";
import { chmod, copyFile, mkdir, readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { run } from "./run.ts";
import { inScratch } from "./scratch.ts";

export interface Image {
  name: string;
  command: string[];
  env?: string[];
  /** Puts the image's files in this folder. */
  fill: (root: string) => Promise<void>;
}

/** One layer, in the format of `docker save`. It is not compressed, since the guest would be slow to undo that. */
export function writeArchive({ name, command, env = [], fill }: Image, archive: string): Promise<void> {
  return inScratch(path.join(tmpdir(), "image-"), async (folder) => {
    const file = (each: string): string => path.join(folder, each);
    await mkdir(file("root/tmp"), { recursive: true });
    await chmod(file("root/tmp"), 0o1777);
    await fill(file("root"));
    await run("tar", "-C", file("root"), "--mode=a+rX", "-cf", file("layer.tar"), ".");
    const digest = createHash("sha256")
      .update(await readFile(file("layer.tar")))
      .digest("hex");
    const config = {
      architecture: "amd64",
      os: "linux",
      config: { Env: ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin", ...env], Cmd: command },
      rootfs: { type: "layers", diff_ids: [`sha256:${digest}`] },
    };
    await writeFile(file("config.json"), JSON.stringify(config));
    const manifest = [{ Config: "config.json", RepoTags: [name], Layers: ["layer.tar"] }];
    await writeFile(file("manifest.json"), JSON.stringify(manifest));
    await run("tar", "-C", folder, "-cf", archive, "manifest.json", "config.json", "layer.tar");
  });
}

export async function copyInto(root: string, file: string, name = file): Promise<void> {
  await mkdir(path.dirname(path.join(root, name)), { recursive: true });
  await copyFile(file, path.join(root, name));
}

import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { extractPackages, SUITE } from "./debian.ts";
import { CACHE } from "./disk.ts";
import type { Image } from "./image-archive.ts";
import { busyboxImage } from "./images.ts";
import { run } from "./run.ts";

/**
 * Real programs for a test's Pods, by their Debian packages. Each has the name of its makers' image of the same
 * release, which any other cluster would pull. `without` is what the guest would be slow to import, for nothing.
 */
export const PROGRAMS = {
  nginx: { image: "docker.io/library/nginx:1.22", without: [] },
  prometheus: {
    image: "docker.io/prom/prometheus:v2.42.0",
    without: ["usr/bin/promtool", "usr/share/javascript", "usr/share/perl", "usr/lib/x86_64-linux-gnu/perl"],
  },
} satisfies Record<string, { image: string; without: string[] }>;

export type Program = keyof typeof PROGRAMS;

const ACCOUNTS = {
  passwd: "root:x:0:0::/root:/bin/sh\nwww-data:x:33:33::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n",
  group: "root:x:0:\nwww-data:x:33:\nnogroup:x:65534:\n",
};

/** The cached folder of the package's files, fetched first if it must be. `staging` is a scratch folder in the cache. */
export async function findProgram(program: Program, staging: string): Promise<string> {
  const { without } = PROGRAMS[program];
  const recipe = createHash("sha256")
    .update([SUITE, ...without].join())
    .digest("hex");
  const folder = path.join(CACHE, `${program}-${recipe.slice(0, 12)}`);
  if (!existsSync(folder)) {
    console.error(`Unpacking Debian's ${program} into ${folder}. This happens once.`);
    const unfinished = path.join(staging, "root");
    await extractPackages([program], unfinished);
    for (const name of ["dev", ...without])
      await rm(path.join(unfinished, name), { recursive: true, force: true });
    // Another run may have finished first, and be using its copy.
    if (!existsSync(folder)) await rename(unfinished, folder);
  }
  return folder;
}

/** The package's files from `findProgram`, with a shell. */
export function programImage(program: Program, files: string, busybox: string): Image {
  return {
    name: PROGRAMS[program].image,
    command: [program],
    async fill(root) {
      await run("cp", "--archive", `${files}/.`, root);
      await busyboxImage(busybox).fill(root);
      for (const [name, text] of Object.entries(ACCOUNTS))
        await writeFile(path.join(root, "etc", name), text);
    },
  };
}

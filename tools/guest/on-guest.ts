import { mkdir, readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { findBinaries } from "../cluster/binaries.ts";
import type { BuildInput } from "./build-main.ts";
import { CACHE, type Disk } from "./disk.ts";
import type { GuestInput } from "./guest-main.ts";
import { runIsolated } from "./isolate.ts";
import { checkPrerequisites } from "./prerequisites.ts";
import { inScratch } from "./scratch.ts";

/** Fetches what is not cached, then runs the guest and the suite where nothing can be fetched. */
export async function onGuest(
  options: Omit<GuestInput, "disk" | "parent">,
  signal: AbortSignal,
): Promise<number> {
  await checkPrerequisites();
  const kubernetesFolder = path.dirname((await findBinaries(process.env)).apiServer);
  await mkdir(CACHE, { recursive: true });
  // In the cache, so that the finished disk gets its name by a rename.
  const disk = await inScratch(path.join(CACHE, "unfinished-"), async (directory) => {
    const input: BuildInput = { kubernetesFolder, answer: path.join(directory, "disk.json") };
    const code = await runIsolated("build-main.ts", input, { ownNetwork: false, directory, signal });
    return code === 0 ? (JSON.parse(await readFile(input.answer, "utf8")) as Disk) : undefined;
  });
  if (!disk) return 1;

  const input: GuestInput = { ...options, disk, parent: process.pid };
  return inScratch(path.join(tmpdir(), "config-watcher-node-"), (directory) =>
    runIsolated("guest-main.ts", input, { ownNetwork: true, directory, signal }),
  );
}

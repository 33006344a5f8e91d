import { mkdir, readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { findBinaries } from "../cluster/binaries.ts";
import type { BuildInput, Wanted } from "./build-main.ts";
import { CACHE, type Disk } from "./disk.ts";
import type { GuestInput, GuestOptions } from "./guest-main.ts";
import { runIsolated } from "./isolate.ts";
import { checkPrerequisites } from "./prerequisites.ts";
import type { Program } from "./programs.ts";
import { offerRemote } from "./remote.ts";
import { inScratch } from "./scratch.ts";

/** Runs the guest and the suite where nothing can be fetched. This process stays outside, and fetches for them. */
export async function onGuest(options: GuestOptions, signal: AbortSignal): Promise<number> {
  await checkPrerequisites();
  const kubernetesFolder = path.dirname((await findBinaries(process.env)).apiServer);
  const disk = await fromCache<Disk>({ kubernetesFolder }, signal);

  return inScratch(path.join(tmpdir(), "config-watcher-node-"), async (directory) => {
    const findProgram = await offerRemote(path.join(directory, "programs.sock"), (program) =>
      fromCache<string>({ program: program as Program }, signal),
    );
    const input: GuestInput = { ...options, disk, findProgram, parent: process.pid };
    return runIsolated("guest-main.ts", input, { ownNetwork: true, directory, signal });
  });
}

async function fromCache<T>(wanted: Wanted, signal: AbortSignal): Promise<T> {
  await mkdir(CACHE, { recursive: true });
  // In the cache, so that what is finished gets its name by a rename.
  return inScratch(path.join(CACHE, "unfinished-"), async (directory) => {
    const input: BuildInput = { wanted, answer: path.join(directory, "answer.json") };
    const code = await runIsolated("build-main.ts", input, { ownNetwork: false, directory, signal });
    if (code !== 0) throw new Error("The build from Debian's packages failed. The reason is printed above.");
    return JSON.parse(await readFile(input.answer, "utf8")) as T;
  });
}

import { mkdtemp, rm } from "node:fs/promises";
import { afterThisProcess } from "../cluster/daemon.ts";

/** The folder goes afterwards, even if this process is killed. */
export async function inScratch<T>(prefix: string, use: (directory: string) => Promise<T>): Promise<T> {
  const directory = await mkdtemp(prefix);
  // The pause lets the servers die first, or they would write new files.
  const cancelRemoval = afterThisProcess(`sleep 2; rm -rf "$1"`, directory);
  try {
    return await use(directory);
  } finally {
    await rm(directory, { recursive: true, force: true, maxRetries: 10 });
    cancelRemoval();
  }
}

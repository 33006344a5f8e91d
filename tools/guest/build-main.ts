import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { messageOf } from "../../functions/platform/error-message.ts";
import { findDisk } from "./disk.ts";

// Builds the disk if it must. A program of its own, so that Ctrl-C leaves no apt or tar running.

export interface BuildInput {
  kubernetesFolder: string;
  /** The file to which it writes the `Disk`. */
  answer: string;
}

const { kubernetesFolder, answer } = JSON.parse(process.argv[2] ?? "") as BuildInput;
try {
  await writeFile(answer, JSON.stringify(await findDisk(kubernetesFolder, tmpdir())));
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}

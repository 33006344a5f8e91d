import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { messageOf } from "../../functions/platform/error-message.ts";
import { findDisk } from "./disk.ts";
import { findProgram, type Program } from "./programs.ts";

// Builds what the cache lacks. A program of its own, so that Ctrl-C leaves no apt or tar running.

/** The `Disk` with this folder's kubelet, or the folder of a program's files. */
export type Wanted = { kubernetesFolder: string } | { program: Program };

export interface BuildInput {
  wanted: Wanted;
  /** The file to which it writes what was wanted, as JSON. */
  answer: string;
}

const { wanted, answer } = JSON.parse(process.argv[2] ?? "") as BuildInput;
try {
  const found = await ("program" in wanted
    ? findProgram(wanted.program, tmpdir())
    : findDisk(wanted.kubernetesFolder, tmpdir()));
  await writeFile(answer, JSON.stringify(found));
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}

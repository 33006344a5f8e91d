import { readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { type Image, writeArchive } from "./image-archive.ts";
import { FIRST_GUEST, type Machine } from "./network.ts";
import { inScratch } from "./scratch.ts";
import { inGuest } from "./shell.ts";

const IMAGES = "ctr --namespace k8s.io images";

/** Gives the guest's containerd the image, unless it has one of that name. */
export async function loadImage(image: Image, machine: Machine = FIRST_GUEST): Promise<void> {
  if ((await inGuest(`${IMAGES} list --quiet`, { machine })).split("\n").includes(image.name)) return;
  await inScratch(path.join(tmpdir(), "archive-"), async (folder) => {
    const archive = path.join(folder, "image.tar");
    await writeArchive(image, archive);
    await loadArchive(archive, machine);
  });
}

export async function loadArchive(archive: string, machine: Machine = FIRST_GUEST): Promise<void> {
  // ctr stops reading at the archive's end mark. Input left unread would reset the connection.
  await inGuest(`${IMAGES} import - && cat >/dev/null`, { machine, input: await readFile(archive) });
}

import { rm } from "node:fs/promises";
import path from "node:path";
import { run } from "./run.ts";

export const SUITE = "bookworm";

const UNUSED = ["usr/share/doc", "usr/share/man", "usr/share/locale", "var/cache/apt", "var/lib/apt"];

/** Unpacks the packages and all that they depend on. None of their scripts is run, so nothing of theirs runs on the host. */
export async function extractPackages(packages: string[], root: string): Promise<void> {
  await run("mmdebstrap", "--variant=extract", `--include=${packages.join(",")}`, SUITE, root);
  for (const folder of UNUSED) await rm(path.join(root, folder), { recursive: true, force: true });
}

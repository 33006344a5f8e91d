import { loadImage } from "../../../tools/guest/load-image.ts";
import { type Program, programImage, PROGRAMS } from "../../../tools/guest/programs.ts";
import { callRemote } from "../../../tools/guest/remote.ts";
import type { Guest } from "../../../tools/guest/target.ts";
import { target } from "./node-shop.ts";

const loaded: Partial<Record<Program, Promise<void>>> = {};

/** Resolves to the name of an image with this program on its PATH, once the cluster can run it. */
export async function imageWith(program: Program): Promise<string> {
  if (target.guest) await (loaded[program] ??= load(program, target.guest));
  return PROGRAMS[program].image;
}

async function load(program: Program, { findProgram, busybox }: Guest): Promise<void> {
  await loadImage(programImage(program, await callRemote(findProgram, program), busybox));
}

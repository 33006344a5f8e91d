import { readFileSync } from "node:fs";
import { figure } from "./figures.ts";

export const MB = 1_000_000;
export const MIB = 1024 * 1024;

/** In bytes. `peak` is the most that has been resident since the process started. Needs Linux. */
export function memoryOf({ pid }: { pid: number }): { resident: number; peak: number } {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  function field(name: string): number {
    const kibibytes = new RegExp(`^${name}:\\s+(\\d+) kB`, "m").exec(status)?.[1];
    if (!kibibytes) throw new Error(`Process ${pid} has no ${name}, so it has exited.`);
    return Number(kibibytes) * 1024;
  }
  return { resident: field("VmRSS"), peak: field("VmHWM") };
}

export function mebibytes(bytes: number): string {
  return `${figure(bytes / MIB)} MiB`;
}

import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** Debian keeps `mke2fs` and `depmod` in folders that `su` leaves off the PATH. */
export const SYSTEM_PATH = `${process.env.PATH}:/usr/sbin:/sbin`;

/** Runs a program on the host, and resolves to what it printed. A failure quotes its complaint. */
export async function run(program: string, ...args: string[]): Promise<string> {
  const options = { env: { ...process.env, PATH: SYSTEM_PATH }, maxBuffer: 64 * 1024 * 1024 };
  return (await promisify(execFile)(program, args, options)).stdout;
}

import { execFile } from "node:child_process";
import { cp } from "node:fs/promises";
import path from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { BUNDLE } from "../lab/function-process.ts";

const BASELINES = ["bare-http", "bare-https", "bare-express"] as const;
export type Program = "serve" | (typeof BASELINES)[number];

/** A Node, with the programs made ready for it. */
export interface Runtime {
  node: string;
  version: string;
  major: number;
  scriptOf: (program: Program) => string;
  /** Names the compile cache, on the Node that the image has. */
  env: Record<string, string>;
}

export interface Runtimes {
  node20: Runtime | undefined;
  node24: Runtime | undefined;
  /** For every measure but the cold starts: the image's Node if there is one, else the one that is running. */
  usual: Runtime;
}

const run = promisify(execFile);

/** Fills `directory` with a copy of the bundle, which a rebuild cannot disturb, and the baselines, built as it is. */
export async function preparePrograms(
  directory: string,
  given: { node20?: string | undefined; node24?: string | undefined },
): Promise<Runtimes> {
  await cp(path.dirname(BUNDLE), directory, { recursive: true });
  await build({
    entryPoints: BASELINES.map((name) => path.join(import.meta.dirname, "baselines", `${name}.ts`)),
    outdir: directory,
    outExtension: { ".js": ".cjs" },
    bundle: true,
    minify: true,
    platform: "node",
    format: "cjs",
    target: "node20",
  });

  const running = await prepare(process.execPath, directory);
  async function choose(major: number, node: string | undefined): Promise<Runtime | undefined> {
    if (node === undefined) return running.major === major ? running : undefined;
    const runtime = await prepare(node, directory);
    if (runtime.major !== major)
      throw new Error(`--node${major} names Node ${runtime.version}. Give the path of Node ${major}.`);
    return runtime;
  }
  const node24 = await choose(24, given.node24);
  return { node20: await choose(20, given.node20), node24, usual: node24 ?? running };
}

async function prepare(node: string, directory: string): Promise<Runtime> {
  const version = (await run(node, ["--print", "process.versions.node"])).stdout.trim();
  const major = Number.parseInt(version);
  const scriptOf = (program: Program): string => path.join(directory, `${program}.cjs`);
  if (major !== 24) return { node, version, major, scriptOf, env: {} };

  // As in the Dockerfile, NODE_OPTIONS is not set yet when the cache is filled.
  const env = { NODE_COMPILE_CACHE: path.join(directory, "compile-cache") };
  for (const program of ["serve", ...BASELINES] as const)
    await run(node, [scriptOf(program), "--warm"], { env: { PATH: process.env.PATH, ...env } });
  return { node, version, major, scriptOf, env };
}

import { cp, realpath } from "node:fs/promises";
import path from "node:path";
import { type Image, writeArchive } from "./image-archive.ts";
import { link, nodeImage } from "./images.ts";
import { run } from "./run.ts";

const ROOT = path.resolve(import.meta.dirname, "../..");
const NPM_CACHE = "/npm-cache";
/** Whatever its flags say, buildah keeps a database of layers in this folder. */
const WITH_NO_TRACE =
  'mkdir -p /var/lib/containers && mount -t tmpfs tmpfs /var/lib/containers && exec buildah "$@"';

/**
 * Builds our Dockerfile on base images that are made here, and resolves to the archive. buildah runs its steps in a
 * chroot, with no container runtime, and keeps all that it stores in `folder`.
 */
export async function buildOurImage(name: string, busybox: string, folder: string): Promise<string> {
  const file = (each: string): string => path.join(folder, each);
  const storage = [`--root=${file("storage")}`, `--runroot=${file("run")}`, "--storage-driver=vfs"];
  const buildah = (...args: string[]): Promise<string> =>
    run("unshare", "--mount", "sh", "-c", WITH_NO_TRACE, "sh", ...storage, ...args);
  const bases = { BUILD_IMAGE: await withNpm(nodeImage(busybox)), RUNTIME_IMAGE: nodeImage(busybox) };
  for (const [argument, image] of Object.entries(bases)) {
    await writeArchive(image, file(`${argument}.tar`));
    await buildah("pull", "--quiet", `docker-archive:${file(`${argument}.tar`)}`);
  }

  await buildah(
    "build",
    "--isolation=chroot",
    "--pull-never",
    // Not read-only: npm rewrites the index of an entry to read it.
    `--volume=${path.join(await npm("config", "get", "cache"), "_cacache")}:${NPM_CACHE}/_cacache`,
    ...Object.entries(bases).map(([argument, image]) => `--build-arg=${argument}=${image.name}`),
    `--tag=${name}`,
    ROOT,
  );
  await buildah("push", "--quiet", name, `docker-archive:${file("ours.tar")}:${name}`);
  return file("ours.tar");
}

/** Nothing leads out of the run's network, so its npm installs from what `npm ci` has cached on this machine. */
async function withNpm(base: Image): Promise<Image> {
  const program = await realpath((await run("sh", "-c", "command -v npm")).trim());
  // The cache is keyed by URL.
  const registry = await npm("config", "get", "registry");
  return {
    ...base,
    name: "localhost/node-with-npm:test",
    env: ["npm_config_offline=true", `npm_config_cache=${NPM_CACHE}`, `npm_config_registry=${registry}`],
    async fill(root) {
      await base.fill(root);
      await cp(path.resolve(program, "../.."), path.join(root, "opt/npm"), {
        recursive: true,
        dereference: true,
      });
      await link(root, "/usr/local/bin/npm", "/opt/npm/bin/npm-cli.js");
    },
  };
}

async function npm(...args: string[]): Promise<string> {
  return (await run("npm", ...args)).trim();
}

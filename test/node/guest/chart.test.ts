import { tmpdir } from "node:os";
import path from "node:path";
import { buildOurImage } from "../../../tools/guest/dockerfile.ts";
import { loadArchive } from "../../../tools/guest/load-image.ts";
import { run } from "../../../tools/guest/run.ts";
import { inScratch } from "../../../tools/guest/scratch.ts";
import { ownPodReady, ownRestarts, runIn } from "../support/install.ts";
import { guest, test } from "../support/node-shop.ts";
import { webApp } from "../support/web-app.ts";

const CHART = path.resolve(import.meta.dirname, "../../../charts/config-watcher");
const HELM = process.env.CONFIG_WATCHER_HELM ?? "helm";
const IMAGE = { repository: "localhost/config-watcher", tag: "test" };

async function need(program: string, remedy: string) {
  await run(program, "version").catch((cause) => {
    throw new Error(`This test needs ${program}. ${remedy}`, { cause });
  });
}

test("the image from our Dockerfile, installed by the Helm chart, restarts an app", async ({
  shop,
  expect,
}) => {
  await need("buildah", "Run: apt-get install --no-install-recommends buildah");
  await need(HELM, "Put conda-forge's kubernetes-helm on PATH, or name the program in CONFIG_WATCHER_HELM.");
  await inScratch(path.join(tmpdir(), "buildah-"), async (folder) => {
    await loadArchive(await buildOurImage(`${IMAGE.repository}:${IMAGE.tag}`, guest().busybox, folder));
  });

  const values = `standalone=true,components.guard=true,image.repository=${IMAGE.repository},image.tag=${IMAGE.tag}`;
  await runIn(shop, HELM, "install", "config-watcher", CHART, "--set", values);
  shop.cleanups.push(() => runIn(shop, HELM, "uninstall", "config-watcher"));
  await ownPodReady(shop);
  await shop.createConfig();
  await shop.deploy(webApp());

  await shop.edit("two");
  await shop.event("RestartCompleted");
  expect(await shop.outcome()).toEqual({ content: ["two"], replaced: 1, fewestReady: 1 });
  expect(await ownRestarts(shop)).toBe(0);
});

import path from "node:path";
import { nodeImage } from "../../../tools/guest/images.ts";
import { loadImage } from "../../../tools/guest/load-image.ts";
import { run } from "../../../tools/guest/run.ts";
import { until } from "../../../tools/lab/until.ts";
import { isReady } from "../../../tools/cluster/pod-status.ts";
import { pods } from "../../../functions/platform/kubernetes/resources.ts";
import { type NodeShop, PATIENCE, target } from "./node-shop.ts";

const CLI = path.resolve(import.meta.dirname, "../../../dist/cli.js");

let nodeImageLoaded: Promise<void> | undefined;

/** Runs the built command, or Helm, as the administrator and in the shop's namespace. */
export function runIn({ access, namespace }: NodeShop, ...command: string[]): Promise<string> {
  const PATH = [path.dirname(access.kubectl), process.env.PATH].join(path.delimiter);
  return run("env", `KUBECONFIG=${access.kubeconfig}`, `PATH=${PATH}`, ...command, "--namespace", namespace);
}

/** The README's install with no image. */
export async function install(shop: NodeShop): Promise<void> {
  if (target.guest) await (nodeImageLoaded ??= loadImage(nodeImage(target.guest.busybox)));
  shop.cleanups.push(() => runIn(shop, process.execPath, CLI, "uninstall"));
  await runIn(shop, process.execPath, CLI, "install", "--standalone", "--guard", "--surge", "--rollout");
}

/** config-watcher's own Pod, once it exists. */
export function ownPod({ admin, namespace }: NodeShop) {
  const labelSelector = "app.kubernetes.io/name=config-watcher";
  return until(
    "config-watcher's Pod",
    async () => (await admin.list(pods(namespace), { labelSelector }))[0],
    PATIENCE,
  );
}

export async function ownPodReady(shop: NodeShop): Promise<void> {
  await until("config-watcher's Pod to be Ready", async () => isReady(await ownPod(shop)), PATIENCE);
}

export async function ownRestarts(shop: NodeShop): Promise<number | undefined> {
  return (await ownPod(shop)).status?.containerStatuses?.[0]?.restartCount;
}

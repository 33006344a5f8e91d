import { readFile } from "node:fs/promises";
import type { V1Node } from "@kubernetes/client-node";
import { MINUTE } from "../../functions/platform/duration.ts";
import { messageOf } from "../../functions/platform/error-message.ts";
import { addresser } from "../../functions/platform/kubernetes/resources.ts";
import { adminClient, type ClusterAccess } from "../cluster/access.ts";
import { until } from "../lab/until.ts";
import type { Disk } from "./disk.ts";
import { busyboxImage } from "./images.ts";
import { loadImage } from "./load-image.ts";
import { GUEST_NAME } from "./machine.ts";
import { GUEST_ADDRESS, POD_RANGE } from "./network.ts";
import { KUBECONFIG, NODE_FILES } from "./node-config.ts";
import { inGuest, writeInGuest } from "./shell.ts";

const PATIENCE = 10 * MINUTE;
const NODE = addresser<V1Node>("v1", "nodes")(undefined, GUEST_NAME);

/** Makes the booted guest a Ready Node of this cluster, and resolves to the versions of what runs on it. */
export async function joinCluster(access: ClusterAccess, disk: Disk): Promise<string> {
  const files = {
    ...NODE_FILES,
    [KUBECONFIG]: await readFile(access.kubeconfig),
    // The kubeconfig names it by this path.
    [access.caFile]: await readFile(access.caFile),
  };
  for (const [file, content] of Object.entries(files)) await writeInGuest(file, content);

  await start("containerd");
  await waitFor("containerd", "to listen", () => succeeds("test -S /run/containerd/containerd.sock"));
  await loadImage(busyboxImage(disk.busybox));
  const common = `--kubeconfig=${KUBECONFIG}`;
  await start(
    "kubelet",
    common,
    "--config=/etc/kubernetes/kubelet.json",
    `--node-ip=${GUEST_ADDRESS}`,
    "--housekeeping-interval=60s",
  );
  await start("kube-proxy", common, `--cluster-cidr=${POD_RANGE}`, "--conntrack-max-per-core=0");

  const kubernetes = adminClient(access);
  const info = await waitFor("kubelet", "to be Ready", async () => {
    const { conditions, nodeInfo } = (await kubernetes.get(NODE))?.status ?? {};
    return conditions?.some(({ type, status }) => type === "Ready" && status === "True") && nodeInfo;
  });
  await waitFor("kube-proxy", "to route Services", () =>
    succeeds("iptables-save -t nat | grep -q default/kubernetes"),
  );
  const runtime = (await inGuest("crun --version")).split("\n")[0];
  return `kubelet ${info.kubeletVersion}, ${info.containerRuntimeVersion}, ${runtime}, Linux ${info.kernelVersion}`;
}

async function start(program: string, ...flags: string[]): Promise<void> {
  await inGuest(`setsid ${[program, ...flags].join(" ")} </dev/null >/var/log/${program}.log 2>&1 &`);
}

function succeeds(line: string): Promise<boolean> {
  return inGuest(line).then(
    () => true,
    () => false,
  );
}

/** Gives up as soon as the program has exited, with the end of its log. */
async function waitFor<T>(
  program: string,
  what: string,
  look: () => Promise<T | false | undefined>,
): Promise<T> {
  const lookWhileRunning = async (): Promise<T | false | undefined> => {
    // The pause keeps these questions from taking the guest's only CPU.
    if (!(await succeeds(`sleep 1; pidof ${program}`))) throw new Error(`${program} has exited.`);
    return look();
  };
  try {
    return await until(`${program} ${what}`, lookWhileRunning, PATIENCE);
  } catch (cause) {
    const log = await inGuest(`tail -n 15 /var/log/${program}.log`).catch(messageOf);
    throw new Error(`${messageOf(cause)} The end of its log should say why:\n${log}`, { cause });
  }
}

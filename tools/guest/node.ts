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
import type { Machine } from "./network.ts";
import { KUBECONFIG, nodeFiles } from "./node-config.ts";
import { inGuest, writeInGuest } from "./shell.ts";

const PATIENCE = 10 * MINUTE;
const nodes = addresser<V1Node>("v1", "nodes");
const CONTAINERD_LISTENS = "test -S /run/containerd/containerd.sock";

/** Makes the booted guest a Ready Node of this cluster, and resolves to the versions of what runs on it. */
export async function joinCluster(machine: Machine, access: ClusterAccess, disk: Disk): Promise<string> {
  const files = {
    ...nodeFiles(machine),
    [KUBECONFIG]: await readFile(access.kubeconfig),
    // The kubeconfig names it by this path.
    [access.caFile]: await readFile(access.caFile),
  };
  for (const [file, content] of Object.entries(files)) await writeInGuest(machine, file, content);

  await start(machine, "containerd");
  await waitFor(machine, "containerd", "to listen", () => succeeds(machine, CONTAINERD_LISTENS));
  await loadImage(busyboxImage(disk.busybox), machine);
  const common = `--kubeconfig=${KUBECONFIG}`;
  await start(
    machine,
    "kubelet",
    common,
    "--config=/etc/kubernetes/kubelet.json",
    `--node-ip=${machine.address}`,
    "--housekeeping-interval=60s",
  );
  await start(
    machine,
    "kube-proxy",
    common,
    `--cluster-cidr=${machine.podRange}`,
    "--conntrack-max-per-core=0",
  );

  const kubernetes = adminClient(access);
  const info = await waitFor(machine, "kubelet", "to be Ready", async () => {
    const { conditions, nodeInfo } = (await kubernetes.get(nodes(undefined, machine.name)))?.status ?? {};
    return conditions?.some(({ type, status }) => type === "Ready" && status === "True") && nodeInfo;
  });
  await waitFor(machine, "kube-proxy", "to route Services", () =>
    succeeds(machine, "iptables-save -t nat | grep -q default/kubernetes"),
  );
  const runtime = (await inGuest("crun --version", { machine })).split("\n")[0];
  return `kubelet ${info.kubeletVersion}, ${info.containerRuntimeVersion}, ${runtime}, Linux ${info.kernelVersion}`;
}

/** Now, and at each later boot. A kubelet exits if it finds no runtime, so the others wait for containerd. */
async function start(machine: Machine, program: string, ...flags: string[]): Promise<void> {
  const script = `/etc/start/${program}`;
  const lines = [
    ...(program === "containerd" ? [] : [`until ${CONTAINERD_LISTENS}; do sleep 1; done`]),
    `exec ${[program, ...flags].join(" ")} >>/var/log/${program}.log 2>&1`,
  ];
  await writeInGuest(machine, script, lines.join("\n"));
  await inGuest(`setsid sh ${script} </dev/null >/dev/null 2>&1 &`, { machine });
}

function succeeds(machine: Machine, line: string): Promise<boolean> {
  return inGuest(line, { machine }).then(
    () => true,
    () => false,
  );
}

/** Gives up as soon as the program has exited, with the end of its log. */
async function waitFor<T>(
  machine: Machine,
  program: string,
  what: string,
  look: () => Promise<T | false | undefined>,
): Promise<T> {
  const lookWhileRunning = async (): Promise<T | false | undefined> => {
    // The pause keeps these questions from taking the guest's only CPU.
    if (!(await succeeds(machine, `sleep 1; pidof ${program}`))) throw new Error(`${program} has exited.`);
    return look();
  };
  try {
    return await until(`${program} ${what}`, lookWhileRunning, PATIENCE);
  } catch (cause) {
    const log = await inGuest(`tail -n 15 /var/log/${program}.log`, { machine }).catch(messageOf);
    throw new Error(`${messageOf(cause)} The end of its log should say why:\n${log}`, { cause });
  }
}

import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hasOurMarks, type Node, setRequest, toNode } from "../../functions/node-reboot/api.ts";
import { MINUTE } from "../../functions/platform/duration.ts";
import { follow } from "../../functions/platform/kubernetes/follow.ts";
import { nodes } from "../../functions/platform/kubernetes/nodes.ts";
import { events } from "../../functions/platform/kubernetes/resources.ts";
import { NodePool, startRebootCluster } from "../cluster/node-pool.ts";
import { trackPods } from "../cluster/ready-tracker.ts";
import { sendPing } from "../cluster/source.ts";
import { until } from "../lab/until.ts";
import type { DemoOptions } from "./demo.ts";
import { startFunction } from "./framework.ts";
import { heading, say, showEvent, showPodChange, showSuccess } from "./screen.ts";
import type { Defer } from "./stage.ts";

/** As in examples/node-reboot.yaml. */
const REPLICAS = 4;
const MIN_AVAILABLE = 3;

/** Reboots three stand-in Nodes under a workload. Fails unless the cluster shows each outcome that it announces. */
export async function play({ context, keep, defer, catchInterrupt }: DemoOptions): Promise<void> {
  if (context !== undefined)
    throw new Error("This demo would drain and reboot that cluster's Nodes. Leave --context out.");
  heading("Starting");
  const cluster = await startRebootCluster(defer);
  const { access } = cluster;
  const signal = catchInterrupt();
  const waitFor = (what: string, holds: () => boolean | Promise<boolean>): Promise<unknown> =>
    until(what, () => (signal.throwIfAborted(), holds()), 2 * MINUTE);

  const pool = await NodePool.create(cluster, "worker", defer);
  const machines = await pool.addMachines([1, 2, 3].map(() => ({ downFor: 1500 })));
  say(`Cluster    etcd, kube-apiserver and kube-controller-manager at ${access.server}`);
  say("Nodes      three stand-ins, whose reboot only changes their status. No machine is rebooted.");
  const stage = {
    directory: access.directory,
    namespace: pool.name,
    functionKubeconfig: await pool.kubeconfig(),
  };
  // Nothing else of the environment, since a window or a dry run in it would stop the story.
  const { url, logFile } = await startFunction(stage, { REBOOT_SETTLE: "1s" }, defer, "nodeReboot");
  say(`Function   nodeReboot on the Functions Framework, at ${url}`);
  await pool.startSource(url);
  say("Source     a stand-in for Knative's ApiServerSource");

  const readNodes = async (): Promise<Node[]> => (await pool.admin.list(nodes())).map(toNode);
  heading("1. Apply examples/node-reboot.yaml");
  await pool.applyExample("500ms");
  const starting = await trackPods(pool.admin, pool.name);
  defer(() => starting.stop());
  await waitFor(`${REPLICAS} Ready Pods`, () => starting.samples.at(-1)?.ready === REPLICAS);
  const before = await readNodes();
  showNodes(before);
  showSuccess(`${REPLICAS} Pods are Ready, and their budget asks for ${MIN_AVAILABLE}.`);

  heading("2. Ask for all three reboots at once");
  const pods = await trackPods(pool.admin, pool.name);
  defer(() => pods.stop());
  await startCommentary(pool, defer);
  say(`$ config-watcher reboot -l ${pool.selector}\n`);
  for (const { name } of machines) await setRequest(pool.admin, name, true);
  const isBack = (node: Node, index: number): boolean =>
    node.bootId !== before[index]?.bootId && node.ready && !node.unschedulable && !hasOurMarks(node);
  await waitFor("every Node to be back", async () => (await readNodes()).every(isBack));
  showNodes(await readNodes());

  if (machines.some(({ shutdowns }) => shutdowns.length !== 1 || shutdowns.flat().length > 0))
    throw new Error("A Node did not go down exactly once, or still had Pods when it did.");
  if (pool.mostOut > 1) throw new Error(`At one point ${pool.mostOut} Nodes were out of service.`);
  if (pods.fewestReady() < MIN_AVAILABLE)
    throw new Error(`At one point only ${pods.fewestReady()} Pods were Ready.`);
  showSuccess("Each Node was drained, went down once and has a new boot ID, one at a time.");
  showSuccess(`Never fewer than ${pods.fewestReady()} of ${REPLICAS} Pods were Ready.`);

  if (!keep) return console.log("\nTo try it with your own kubectl: npm run demo -- node-reboot --keep");
  heading("Still running. Ctrl-C stops it and removes everything. In another terminal:");
  say(`export KUBECONFIG=${access.kubeconfig} PATH="$PATH:${path.dirname(access.kubectl)}"`);
  say("kubectl annotate node worker-2 k8spatterns.io/reboot=true");
  say("kubectl get nodes -L k8spatterns.io/rebooting --watch");
  say(`tail -f ${logFile}\n`);
  // An annotation alone waits for a sweep, so these come more often than the PingSource's.
  while (await sleep(5000, true, { signal }).catch(() => false)) await sendPing(url);
}

function statusOf({ ready, unschedulable }: Node): string {
  if (!ready) return "NotReady";
  return unschedulable ? "Cordoned" : "Ready";
}

function showNodes(all: Node[]): void {
  console.log();
  say(`${"NODE".padEnd(10)}${"STATUS".padEnd(10)}BOOT ID`);
  for (const node of all) say(`${node.name.padEnd(10)}${statusOf(node).padEnd(10)}${node.bootId}`);
  console.log();
}

async function startCommentary({ admin }: NodePool, defer: Defer): Promise<void> {
  const statuses = new Map<string, string>();
  const followers = await Promise.all([
    follow(admin, nodes(), {
      onList() {},
      onEvent({ object }) {
        const node = toNode(object);
        if ((statuses.get(node.name) ?? "Ready") !== statusOf(node)) showPodChange(node.name, statusOf(node));
        statuses.set(node.name, statusOf(node));
      },
    }),
    follow(admin, events("default"), {
      onList() {},
      onEvent({ type: change, object: { regarding, type = "Normal", reason, note = "" } }) {
        if (change === "ADDED" && regarding?.kind === "Node")
          showEvent(type, `${reason} on ${regarding.name}`, note);
      },
    }),
  ]);
  for (const follower of followers) defer(() => follower.stop());
}

import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { openRecord, patchFor, toNode } from "../../functions/node-reboot/api.ts";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { LeaseStore } from "../../functions/platform/kubernetes/leases.ts";
import { nodes } from "../../functions/platform/kubernetes/nodes.ts";
import { leases } from "../../functions/platform/kubernetes/resources.ts";
import { count, listOf } from "../../functions/platform/phrases.ts";
import { ADD_ONS, type AddOn, objectNameOf } from "../controllers.ts";
import { say, warn } from "../output.ts";
import { describeOwned, type Owned } from "./owned.ts";
import { SETTLE } from "./prune.ts";

// What expose and node-reboot leave behind when they are removed.

/** Those whose account is among these objects. */
export function addOnsAmong(objects: Owned[]): AddOn[] {
  return ADD_ONS.filter((addOn) =>
    objects.some(({ kind, name }) => kind === "ServiceAccount" && name === objectNameOf(addOn)),
  );
}

/** Throws in the middle of a reboot, since nothing would then check the Node and uncordon it. */
export async function checkNoReboots(kubernetes: Kubernetes, home: string): Promise<void> {
  const { record } = await openRecord(kubernetes, home);
  // A Node that is back in service only keeps the next one waiting.
  const unfinished = record?.reboots.filter(({ releasedAt }) => releasedAt === undefined);
  if (unfinished?.length === 0) return;
  const problem = unfinished
    ? `node-reboot is at work on ${listOf(unfinished.map(({ node, step }) => `${node} (${step})`))}, and without it nothing would finish that. Wait, or stop it with config-watcher reboot --cancel.`
    : "node-reboot's Lease cannot be read, so a Node may be in the middle of a reboot.";
  throw new Error(`Nothing was written. ${problem} To remove it all the same, add --abandon-reboots.`);
}

/** For after their objects have gone. Returns the number of Leases that it deleted. */
export async function clearAfter(kubernetes: Kubernetes, home: string, addOns: AddOn[]): Promise<number> {
  const namesOf = async (addOn: AddOn): Promise<string[]> => {
    const names: string[] = [];
    for await (const { name } of new LeaseStore(kubernetes, home, objectNameOf(addOn)).all())
      names.push(name);
    return names;
  };
  const recorded = await Promise.all(addOns.map(namesOf));
  if (recorded.flat().length > 0) await sleep(SETTLE);
  let deleted = 0;
  for (const addOn of addOns) {
    const names = await namesOf(addOn);
    if (names.length === 0) continue;
    // Before the Lease goes, since it is the only list of them.
    if (addOn === "node-reboot") await releaseNodes(kubernetes, home);
    else
      say(
        `The routes that expose made stay until their Services go. To list them: kubectl get ingresses -A -l app.kubernetes.io/managed-by=${objectNameOf(addOn)} (or httproutes)`,
      );
    await pLimit(8).map(names, (name) => kubernetes.delete(leases(home, name)));
    say(`${count(names.length, "Lease")} of ${addOn} deleted`);
    deleted += names.length;
  }
  return deleted;
}

/** An approval must not outlive its function: an agent would act on it later, when the Node is no longer drained. */
async function releaseNodes(kubernetes: Kubernetes, home: string): Promise<void> {
  const { record } = await openRecord(kubernetes, home);
  if (!record)
    return warn(
      "node-reboot's Lease cannot be read. Nodes that it has left cordoned are listed by: kubectl get nodes -l k8spatterns.io/rebooting. Remove their label k8spatterns.io/reboot-approved before you uncordon them.",
    );
  for (const reboot of record.reboots) {
    const address = nodes(undefined, reboot.node);
    const node = await kubernetes.get(address);
    const patch =
      node?.metadata.uid === reboot.uid && patchFor(toNode(node), { ...reboot, step: "releasing" });
    if (!patch) continue;
    const { labels, annotations, unschedulable } = patch;
    // Once approved, it may go down at any moment.
    const isSafe = reboot.step === "draining" || reboot.step === "releasing";
    await kubernetes.patch(address, {
      metadata: { labels, annotations },
      spec: isSafe ? { unschedulable } : {},
    });
    const name = describeOwned({ kind: "Node", name: reboot.node }, home);
    if (unschedulable === undefined) say(`${name} released, with its cordon as it was`);
    else if (isSafe) say(`${name} uncordoned`);
    else
      warn(
        `${name} stays cordoned, since it may be rebooting. Once it is back, run: kubectl uncordon ${reboot.node}`,
      );
  }
}

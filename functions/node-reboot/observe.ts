import type { V1Node, V1Pod } from "@kubernetes/client-node";
import type { Kubernetes, ListOptions } from "../platform/kubernetes/client.ts";
import { DETACHED_LABEL } from "../platform/kubernetes/detached.ts";
import { isNodeReady, nodes } from "../platform/kubernetes/nodes.ts";
import { type Address, pods, type Stored } from "../platform/kubernetes/resources.ts";
import { formatSelector } from "../platform/kubernetes/selector.ts";
import { holdOnStart } from "./analyze/gates.ts";
import { requestsOf, showsApproval } from "./analyze/marks.ts";
import { APP, type Node, type Observed, type Pod } from "./model.ts";
import { type RebootRecord, rebootOf } from "./record.ts";
import type { Settings } from "./settings.ts";

export type FleetReader = () => Promise<Node[]>;

/** Reads the Node, and of the two costly lists only what its step needs. `record` must have been read before. */
export async function observe(
  kubernetes: Kubernetes,
  name: string,
  record: RebootRecord,
  settings: Settings,
  now: number,
  readFleet: FleetReader = () => listFleet(kubernetes, settings),
): Promise<Observed> {
  const stored = await kubernetes.get(nodes(undefined, name));
  const node = stored && toNode(stored);
  const reboot = rebootOf(record, name);
  const isInLine = node && !reboot && requestsOf(node, settings).length > 0;
  const mayStart =
    isInLine &&
    record.reboots.length < settings.slots &&
    !holdOnStart(node, { record, rules: settings, now });
  const freesSlot = reboot && (reboot.step === "releasing" || reboot.uid !== node?.uid);
  const needsPods =
    reboot?.step === "draining" ||
    (reboot?.step === "approved" && node && !showsApproval(node, reboot.agent)) ||
    (isInLine && settings.dryRun);

  const onNode = { fieldSelector: `spec.nodeName=${name}` };
  return {
    name,
    record,
    node,
    fleet: mayStart || freesSlot ? await readFleet() : [],
    pods: needsPods ? await listAs(kubernetes, pods(), onNode, (pod) => toPod(pod, settings.namespace)) : [],
  };
}

export function listFleet(kubernetes: Kubernetes, { labels }: Settings): Promise<Node[]> {
  return listAs(kubernetes, nodes(), { labelSelector: formatSelector(labels) || undefined }, toNode);
}

/** Page by page, since a Node's list of images alone can take 10 KiB. */
async function listAs<T, Kept>(
  kubernetes: Kubernetes,
  address: Address<T>,
  options: ListOptions,
  reduce: (object: Stored<T>) => Kept,
): Promise<Kept[]> {
  const kept: Kept[] = [];
  for await (const { items } of kubernetes.pages(address, options)) kept.push(...items.map(reduce));
  return kept;
}

export function toNode(node: Stored<V1Node>): Node {
  const { name, uid, resourceVersion, labels = {}, annotations = {} } = node.metadata;
  return {
    name,
    uid,
    resourceVersion,
    labels,
    annotations,
    ready: isNodeReady(node),
    unschedulable: node.spec?.unschedulable === true,
    bootId: node.status?.nodeInfo?.bootID ?? "",
    taints: (node.spec?.taints ?? [])
      .filter(({ key, effect }) => effect !== "PreferNoSchedule" && !key.startsWith("node.kubernetes.io/"))
      .map(({ key, value = "", effect }) => `${key}=${value}:${effect}`),
  };
}

function toPod({ metadata, status }: Stored<V1Pod>, home: string): Pod {
  const { namespace = "", name, uid, labels = {}, annotations = {}, ownerReferences = [] } = metadata;
  const controller = ownerReferences.find((owner) => owner.controller)?.kind;
  return {
    namespace,
    name,
    uid,
    controller,
    mirror: "kubernetes.io/config.mirror" in annotations,
    finished: status?.phase === "Succeeded" || status?.phase === "Failed",
    terminating: metadata.deletionTimestamp !== undefined,
    detached: (!controller || controller === "Deployment") && DETACHED_LABEL in labels,
    own: namespace === home && labels["app.kubernetes.io/name"] === APP,
  };
}

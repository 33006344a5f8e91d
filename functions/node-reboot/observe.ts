import type { V1Node, V1Pod, V1Toleration } from "@kubernetes/client-node";
import { isRecord } from "../platform/json.ts";
import type { Kubernetes, ListOptions } from "../platform/kubernetes/client.ts";
import { DETACHED_LABEL } from "../platform/kubernetes/detached.ts";
import { isNodeReady, nodes } from "../platform/kubernetes/nodes.ts";
import { type Address, type Metadata, pods, type Stored } from "../platform/kubernetes/resources.ts";
import { formatSelector } from "../platform/kubernetes/selector.ts";
import { blockingAmong } from "./analyze/drain.ts";
import { holdOnStart } from "./analyze/gates.ts";
import { requestsOf, showsApproval } from "./analyze/marks.ts";
import { APP, type Node, type Observed, type Pod, SENTINEL } from "./model.ts";
import { type RebootRecord, rebootOf } from "./record.ts";
import type { Settings } from "./settings.ts";

export type NodesReader = () => Promise<Node[]>;

/** Reads the Node, and of the two costly lists only what its step needs. `record` must have been read before. */
export async function observe(
  kubernetes: Kubernetes,
  name: string,
  record: RebootRecord,
  settings: Settings,
  now: number,
  readNodes: NodesReader = () => listNodes(kubernetes, settings),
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

  const allNodes = mayStart || freesSlot ? await readNodes() : [];
  const onNode = needsPods
    ? await listPods(kubernetes, { fieldSelector: `spec.nodeName=${name}` }, settings)
    : [];
  const blockingPods =
    allNodes.find((each) => each.name === name)?.blockingPods ?? blockingAmong(onNode, settings);
  return { name, record, node: node && { ...node, blockingPods }, allNodes, pods: onNode };
}

/** Each with the Pods that hold it back, so that the line can pass it by. */
export async function listNodes(kubernetes: Kubernetes, settings: Settings): Promise<Node[]> {
  const [allNodes, ...lists] = await Promise.all([
    listAs(kubernetes, nodes(), { labelSelector: formatSelector(settings.labels) || undefined }, toNode),
    ...settings.blockingPods.map((each) =>
      listPods(kubernetes, { labelSelector: formatSelector(each) }, settings),
    ),
  ]);
  const matching = lists.flat();
  return allNodes.map((each) => {
    const onNode = matching.filter(({ node }) => node === each.name);
    return { ...each, blockingPods: blockingAmong(onNode, settings) };
  });
}

/**
 * For each Node, the boot in which it found /var/run/reboot-required. The sentinel has no token, and reports by its
 * termination message. A kubelet can write the status only of its own Pods, so no Node can speak for another.
 */
export async function listRequiredBoots(kubernetes: Kubernetes, home: string): Promise<Map<string, string>> {
  const sentinels = { labelSelector: `app.kubernetes.io/name=${SENTINEL}` };
  const reports = await listAs(kubernetes, pods(home), sentinels, ({ spec, status }): [string, string][] => {
    const { state, lastState } = status?.containerStatuses?.[0] ?? {};
    const bootId = (state?.terminated ?? lastState?.terminated)?.message?.trim();
    return spec?.nodeName && bootId ? [[spec.nodeName, bootId]] : [];
  });
  return new Map(reports.flat());
}

function listPods(kubernetes: Kubernetes, options: ListOptions, { namespace }: Settings): Promise<Pod[]> {
  return listAs(kubernetes, pods(), options, (pod) => toPod(pod, namespace));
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
    blockingPods: [],
  };
}

export function toPod({ metadata, spec, status }: Stored<V1Pod>, home: string): Pod {
  const { namespace = "", name, uid, labels = {}, annotations = {}, ownerReferences = [] } = metadata;
  const controller = ownerReferences.find((owner) => owner.controller)?.kind;
  return {
    namespace,
    name,
    uid,
    node: spec?.nodeName,
    labels,
    createdAt: Date.parse(metadata.creationTimestamp ?? ""),
    ignoresCordon: (spec?.tolerations ?? []).some(toleratesCordon) || wasMadeWithNodeName(metadata),
    controller,
    mirror: "kubernetes.io/config.mirror" in annotations,
    finished: status?.phase === "Succeeded" || status?.phase === "Failed",
    terminating: metadata.deletionTimestamp !== undefined,
    detached: (!controller || controller === "Deployment") && DETACHED_LABEL in labels,
    own: namespace === home && labels["app.kubernetes.io/name"] === APP,
  };
}

function toleratesCordon({ key, operator, value, effect }: V1Toleration): boolean {
  const fitsTaint = !key || (key === "node.kubernetes.io/unschedulable" && (operator === "Exists" || !value));
  return fitsTaint && (!effect || effect === "NoSchedule");
}

/** A scheduler's binding leaves no manager on the field. */
function wasMadeWithNodeName({ managedFields = [] }: Metadata): boolean {
  return managedFields.some(({ fieldsV1 }) => {
    const spec = isRecord(fieldsV1) && fieldsV1["f:spec"];
    return isRecord(spec) && "f:nodeName" in spec;
  });
}

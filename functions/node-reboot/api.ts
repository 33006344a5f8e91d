import type { Kubernetes } from "../platform/kubernetes/client.ts";
import { nodes } from "../platform/kubernetes/nodes.ts";
import { leases } from "../platform/kubernetes/resources.ts";
import { A_REQUEST, NO_REQUEST } from "./analyze/marks.ts";
import { APP, type Node } from "./model.ts";
import { toNode } from "./observe.ts";
import { rebootOf, type Step } from "./record.ts";
import { openRecord, whyUnreadable } from "./store.ts";

// All that the command may use.

export { agentsAsked, hasOurMarks, patchFor, pausedBy } from "./analyze/marks.ts";
export { NODE, NODE_REBOOT } from "./controller.ts";
export { APP, CONTROLLER, type Node, OUR_AGENT, REBOOT, REBOOTING, SENTINEL } from "./model.ts";
export { toNode } from "./observe.ts";
export { readSettings, type Settings } from "./settings.ts";
export { openRecord } from "./store.ts";

export interface RebootStatus {
  node: string;
  /** `backingOff` follows a drain that timed out, and holds no slot. */
  step: Step | "backingOff";
  /** When the step began, in milliseconds since 1970. */
  since: number;
  /** It will not finish unless someone acts. */
  needsAttention: boolean;
  /** What it waits for, with the remedy. */
  message: string | undefined;
}

/** The reboots in progress, by Node. Without a namespace, the Lease is looked for in all. */
export async function listReboots(kubernetes: Kubernetes, stateNamespace?: string): Promise<RebootStatus[]> {
  if (stateNamespace === undefined) {
    const found = await kubernetes.list(leases(), {
      metadataOnly: true,
      fieldSelector: `metadata.name=${APP}`,
    });
    const lists = found.map(({ metadata }) => listReboots(kubernetes, metadata.namespace ?? "default"));
    return (await Promise.all(lists)).flat();
  }
  const { record } = await openRecord(kubernetes, stateNamespace);
  if (!record) throw new Error(whyUnreadable(stateNamespace));
  const backoffs = record.backoffs.filter(({ node }) => !rebootOf(record, node));
  return [...record.reboots, ...backoffs.map((backoff) => ({ ...backoff, step: "backingOff" as const }))]
    .map(({ node, step, since, blocker }) => {
      return {
        node,
        step,
        since,
        needsAttention: step === "overdue" || step === "backingOff",
        message: blocker,
      };
    })
    .sort((a, b) => (a.node < b.node ? -1 : 1));
}

/** Sets or removes the request, with the label that has it noticed at once. Returns the Node as it then is. */
export async function setRequest(kubernetes: Kubernetes, name: string, wanted: boolean): Promise<Node> {
  const request = wanted ? A_REQUEST : NO_REQUEST;
  const patch = { metadata: { labels: request, annotations: request } };
  return toNode(await kubernetes.patch(nodes(undefined, name), patch, "config-watcher"));
}

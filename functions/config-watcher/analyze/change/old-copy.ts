import type { Pod } from "../../model.ts";
import type { ObjectRecord, Restart } from "../../state/object-record.ts";

const MAX_NODES = 50;

/**
 * A node drops its copy of an immutable object once no Pod there uses it. A replacement that starts beside the Pod
 * that it replaces keeps the copy alive, so a node is cleared only when a later change finds none of the Pods on it.
 */
export function withOldCopy(
  record: ObjectRecord,
  restart: Restart,
  pods: Pod[],
): ObjectRecord & { restart: Restart } {
  const { oldCopy } = record;
  if (!oldCopy) return { ...record, restart };
  const inUse = new Set(pods.flatMap(({ node, finished }) => (node && !finished ? node : [])));
  const nodes = oldCopy.nodes?.filter((node) => inUse.has(node)) ?? [...inUse];
  if (nodes.length === 0) return { ...record, restart, oldCopy: undefined };
  return {
    ...record,
    restart: { ...restart, recreated: true },
    oldCopy: nodes.length > MAX_NODES ? {} : { nodes },
  };
}

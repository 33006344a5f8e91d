import { timestamp } from "../clock.ts";
import type { ApiServer } from "./api-server.ts";
import { requiredNode } from "./daemon-set.ts";

const NODES = 3;

/** Gives nodes to the oldest Pods first, while there is room. A terminating Pod takes up its room until it is gone. */
export function schedulePods(server: ApiServer, room: number): void {
  const pods = server.list("pods");
  const waiting = pods.filter(({ spec }) => !spec?.nodeName);
  let free = room - (pods.length - waiting.length);
  for (const pod of waiting) {
    const condition = { type: "PodScheduled", lastTransitionTime: timestamp(server.clock.now()) };
    if (free-- > 0) {
      server.patch("pods", pod.metadata.name, {
        spec: { nodeName: requiredNode(pod) ?? `node-${server.random.between(0, NODES - 1)}` },
        status: { conditions: [{ ...condition, status: "True" }] },
      });
    } else if (!pod.status?.conditions) {
      const message = `0/${NODES} nodes are available: ${NODES} Insufficient cpu.`;
      const conditions = [{ ...condition, status: "False", reason: "Unschedulable", message }];
      server.setStatus("pods", pod.metadata.name, { phase: "Pending", conditions });
    }
  }
}

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { V1Node, V1Pod } from "@kubernetes/client-node";
import { messageOf } from "../../functions/platform/error-message.ts";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { failedWith } from "../../functions/platform/kubernetes/errors.ts";
import { follow } from "../../functions/platform/kubernetes/follow.ts";
import { isNodeReady, nodes } from "../../functions/platform/kubernetes/nodes.ts";
import { pods, type Stored } from "../../functions/platform/kubernetes/resources.ts";
import type { Labels } from "../../functions/platform/kubernetes/selector.ts";
import { registerNode, type Scheduler, setNodeState, startNode } from "./node.ts";

export interface MachineOptions {
  labels?: Labels;
  /** What it does once it has gone down. `returns`, with a new boot ID, if unset. */
  fate?: "returns" | "returnsOnSameBoot" | "staysDown";
  /** Milliseconds. */
  downFor?: number;
  /** The prefix of an update operator whose agent it runs. */
  peer?: string;
}

export interface Machine {
  name: string;
  /** For each time that it went down, the Pods that were on it, other than a DaemonSet's. */
  shutdowns: string[][];
}

export interface Machines {
  add(name: string, options?: MachineOptions): Promise<Machine>;
  stop(): Promise<void>;
}

const AGENT = "app.kubernetes.io/name=config-watcher-node-reboot-agent";

/**
 * Stand-in Nodes that can be rebooted, for a control plane that has no other Nodes. A reboot only rewrites the
 * Node's status. It begins when a Pod of the reboot agent starts on the Node, or when a peer's agent is approved.
 */
export async function startMachines(kubernetes: Kubernetes): Promise<Machines> {
  const machines = new Map<string, Machine & MachineOptions & { isDown?: boolean }>();
  const agents = new Set<string>();
  const running = new Set<Promise<void>>();
  const stopping = new AbortController();

  async function cycle({
    name,
    shutdowns,
    fate = "returns",
    downFor = 500,
    peer,
  }: Machine & MachineOptions): Promise<void> {
    const setPeer = (inProgress: string, needed: string): Promise<unknown> => {
      const labels = { [`${peer}/reboot-needed`]: needed };
      const annotations = { ...labels, [`${peer}/reboot-in-progress`]: inProgress };
      return kubernetes.patch(nodes(undefined, name), { metadata: { labels, annotations } });
    };
    if (peer) await setPeer("true", "true");
    const present = await kubernetes.list(pods(), { fieldSelector: `spec.nodeName=${name}` });
    const lost = present.filter(({ metadata }) => metadata.ownerReferences?.[0]?.kind !== "DaemonSet");
    shutdowns.push(lost.map(({ metadata }) => metadata.name));
    await setNodeState(kubernetes, name, { ready: false });
    if (fate === "staysDown") return;
    await sleep(downFor, undefined, { signal: stopping.signal });
    await setNodeState(kubernetes, name, {
      ready: true,
      bootID: fate === "returns" ? randomUUID() : undefined,
    });
    if (!peer) return;
    // A peer's agent is a Pod, so it starts some time after the kubelet.
    await sleep(downFor, undefined, { signal: stopping.signal });
    await setPeer("false", "false");
  }

  function reboot(name = ""): void {
    const machine = machines.get(name);
    if (!machine || machine.isDown) return;
    machine.isDown = true;
    const work: Promise<void> = cycle(machine)
      .catch((error: unknown) => {
        if (!stopping.signal.aborted && !failedWith(error, "notFound"))
          console.error(`The stand-in node ${name} could not reboot: ${messageOf(error)}`);
      })
      .finally(() => {
        machine.isDown = machine.fate === "staysDown";
        running.delete(work);
      });
    running.add(work);
  }

  function noticeAgent({ metadata, spec, status }: Stored<V1Pod>): void {
    if (status?.phase !== "Running" || metadata.deletionTimestamp || agents.has(metadata.uid)) return;
    agents.add(metadata.uid);
    reboot(spec?.nodeName);
  }

  function noticeNode({ metadata: { name, annotations = {} } }: Stored<V1Node>): void {
    const { peer } = machines.get(name) ?? {};
    const isSet = (key: string): boolean => annotations[`${peer}/${key}`] === "true";
    if (isSet("reboot-ok") && isSet("reboot-needed") && !isSet("reboot-in-progress")) reboot(name);
  }

  const parts = await Promise.all([
    startNode(kubernetes, inTurn(kubernetes)),
    follow(kubernetes, pods(), {
      labelSelector: AGENT,
      onList: (items) => items.forEach(noticeAgent),
      onEvent: ({ object }) => noticeAgent(object),
    }),
    follow(kubernetes, nodes(), {
      onList: (items) => items.forEach(noticeNode),
      onEvent: ({ object }) => noticeNode(object),
    }),
  ]);
  return {
    async add(name, options = {}) {
      const machine = { ...options, name, shutdowns: [] };
      machines.set(name, machine);
      await registerNode(kubernetes, name, options.labels);
      return machine;
    },
    async stop() {
      stopping.abort();
      await Promise.all([...parts.map((part) => part.stop()), ...running]);
    },
  };
}

/**
 * Of the Ready Nodes that a Pod's `nodeSelector` allows, the one that has waited longest for a Pod. A cordoned Node
 * takes only a Pod that tolerates every taint.
 */
function inTurn(kubernetes: Kubernetes): Scheduler {
  const lastTurn = new Map<string, number>();
  let turns = 0;
  return async ({ spec }, signal) => {
    const labelSelector = Object.entries(spec?.nodeSelector ?? {})
      .map((pair) => pair.join("="))
      .join();
    const toleratesAll = spec?.tolerations?.some(({ key, effect }) => !key && !effect);
    for (;;) {
      const [name] = (await kubernetes.list(nodes(), { labelSelector }))
        .filter((node) => isNodeReady(node) && (toleratesAll || !node.spec?.unschedulable))
        .map(({ metadata }) => metadata.name)
        .sort((a, b) => (lastTurn.get(a) ?? 0) - (lastTurn.get(b) ?? 0));
      if (name !== undefined) {
        lastTurn.set(name, ++turns);
        return name;
      }
      await sleep(300, undefined, { signal });
    }
  };
}

import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import {
  agentsAsked,
  APP,
  hasOurMarks,
  listReboots,
  type Node,
  OUR_AGENT,
  pausedBy,
  REBOOTING,
  type RebootStatus,
  setRequest,
  toNode,
} from "../../functions/node-reboot/api.ts";
import { formatDuration, SECOND } from "../../functions/platform/duration.ts";
import { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { failedWith } from "../../functions/platform/kubernetes/errors.ts";
import { follow } from "../../functions/platform/kubernetes/follow.ts";
import { nodes } from "../../functions/platform/kubernetes/nodes.ts";
import { isObjectName } from "../../functions/platform/kubernetes/object-names.ts";
import { ofKind } from "../../functions/platform/kubernetes/resources.ts";
import { listOf } from "../../functions/platform/phrases.ts";
import { quote } from "../../functions/platform/printable.ts";
import { EXIT, type ExitCode, explain, UsageError } from "../exit.ts";
import { connectionOf, type Options } from "../options.ts";
import { printData, remark, say, warn } from "../output.ts";

export interface RebootOptions extends Options {
  selector?: string;
  cancel?: boolean;
  wait?: boolean;
  timeout: number;
}

interface Row {
  name: string;
  /** `requested`, a step, or one of `ENDED`. */
  state: string;
  bootID: string | undefined;
  message?: string | undefined;
}

const ENDED = ["rebooted", "cancelled", "notRequested", "deleted", "failed"];
const AT_ONCE = 8;

export async function reboot(typed: string[], options: RebootOptions): Promise<ExitCode> {
  const names = parseNames(typed);
  if (names.length > 0 === (options.selector !== undefined))
    throw new UsageError("Name the Nodes, or choose them with -l, but not both.");
  const kubernetes = Kubernetes.connect(connectionOf(options));
  const targets = await findNodes(kubernetes, names, options.selector);
  if (!options.cancel) await warnIfNotInstalled(kubernetes);

  let rows = await pLimit(AT_ONCE).map(targets, (node) => ask(kubernetes, node, !options.cancel));
  if (!options.output) rows.forEach(show);
  let code: ExitCode = rows.some(({ state }) => state === "failed") ? EXIT.error : EXIT.ok;
  if (options.wait && code === EXIT.ok) ({ rows, code } = await waitFor(kubernetes, targets, rows, options));
  if (options.output) printData(options.output, { nodes: rows });
  return code;
}

/** `NAME` or `node/NAME`. One argument may hold several, as a quoted `$(kubectl get nodes -o name)` does. */
export function parseNames(typed: string[]): string[] {
  const words = typed.flatMap((text) => text.match(/[^\s,]+/g) ?? [text]);
  const names = words.map((word) => {
    const name = word.toLowerCase().replace(/^(no|nodes?)\//, "");
    if (isObjectName(name)) return name;
    throw new UsageError(`${quote(word)} names no Node. Write NAME or node/NAME.`);
  });
  return [...new Set(names)];
}

/** All are looked up before any is written, so that a typo leaves no half-made request. */
async function findNodes(kubernetes: Kubernetes, names: string[], labelSelector?: string): Promise<Node[]> {
  if (labelSelector !== undefined) {
    const found = await kubernetes.list(nodes(), { labelSelector });
    if (found.length > 0) return found.map(toNode);
    throw new Error(`No Node has the labels ${quote(labelSelector)}. See kubectl get nodes --show-labels.`);
  }
  const found = await pLimit(AT_ONCE).map(names, (name) => kubernetes.get(nodes(undefined, name)));
  const missing = names.filter((_name, index) => !found[index]);
  if (missing.length === 0) return found.flatMap((node) => (node ? toNode(node) : []));
  throw new Error(`There is no Node ${listOf(missing)}, so nothing was changed. See kubectl get nodes.`);
}

/** A request that nothing reads would be carried out by surprise, on the day of the install. */
async function warnIfNotInstalled(kubernetes: Kubernetes): Promise<void> {
  const clusterRoles = ofKind("rbac.authorization.k8s.io/v1", "ClusterRole")();
  const query = { labelSelector: `app.kubernetes.io/name=${APP}`, metadataOnly: true };
  // Whoever may not look is not told that there is none.
  const roles = await kubernetes.list(clusterRoles, query).catch(() => undefined);
  if (roles?.length !== 0) return;
  warn(
    "node-reboot does not seem to be installed. The request stands until it is (config-watcher install --node-reboot), or until you --cancel it.",
  );
}

async function ask(kubernetes: Kubernetes, before: Node, wanted: boolean): Promise<Row> {
  const row = { name: before.name, bootID: before.bootId };
  try {
    const node = await setRequest(kubernetes, before.name, wanted);
    const pause = pausedBy(node);
    if (wanted) return { ...row, state: "requested", message: pause && `It waits while ${pause} is set.` };
    const [peer] = agentsAsked(node);
    if (peer) {
      const message = `The agent of ${peer} asks for this reboot. To hold it, run: kubectl annotate node ${node.name} k8spatterns.io/paused=true`;
      return { ...row, state: "failed", message };
    }
    const isApproved = hasOurMarks(node) && !["draining", "overdue"].includes(node.labels[REBOOTING] ?? "");
    return {
      ...row,
      state: agentsAsked(before).includes(OUR_AGENT) ? "cancelled" : "notRequested",
      message: isApproved ? "It was approved already, and may still reboot." : undefined,
    };
  } catch (error) {
    return { ...row, state: "failed", message: explain(error) };
  }
}

/** The Nodes tell how far each is. Only the Lease tells of a drain that has timed out. */
async function waitFor(
  kubernetes: Kubernetes,
  targets: Node[],
  shown: Row[],
  options: RebootOptions,
): Promise<{ rows: Row[]; code: ExitCode }> {
  const startedAt = Date.now();
  const readReboots = rebootReader(kubernetes, options.stateNamespace);
  const current = new Map<string, Node>();
  const follower = await follow(kubernetes, nodes(), {
    onList(items) {
      current.clear();
      for (const node of items) current.set(node.metadata.uid, toNode(node));
    },
    onEvent({ type, object }) {
      if (type === "DELETED") current.delete(object.metadata.uid);
      else current.set(object.metadata.uid, toNode(object));
    },
    onProblem: warn,
  });
  try {
    for (let before = shown; ; await sleep(SECOND)) {
      const reboots = await readReboots();
      const rows = targets.map((target) => rowOf(target, current.get(target.uid), reboots));
      if (!options.output) rows.filter((row, index) => differs(row, before[index])).forEach(show);
      before = rows;

      const open = rows.filter(({ state }) => !ENDED.includes(state));
      const isAsAsked = options.cancel || rows.every(({ state }) => state === "rebooted");
      if (open.length === 0) return { rows, code: isAsAsked ? EXIT.ok : EXIT.attention };
      const stuck = options.cancel ? undefined : whyStuck(open, reboots);
      if (!stuck && Date.now() - startedAt < options.timeout) continue;
      const left = listOf(open.map(({ name }) => name));
      remark(
        stuck ??
          `Timed out after ${formatDuration(options.timeout)} of waiting for ${left}. The work goes on; kubectl describe node says what it waits for.`,
      );
      return { rows, code: stuck ? EXIT.attention : EXIT.timeout };
    }
  } finally {
    await follower.stop();
  }
}

/** Outlasts an API server that is away, as it is while its own Node reboots. */
function rebootReader(kubernetes: Kubernetes, namespace: string | undefined): () => Promise<RebootStatus[]> {
  let mayRead = true;
  return async () => {
    try {
      return mayRead ? await listReboots(kubernetes, namespace) : [];
    } catch (error) {
      if (failedWith(error, "transient")) return [];
      if (!failedWith(error, "forbidden")) throw error;
      mayRead = false;
      warn(
        `You may not read the Lease ${APP}, so a blocked drain shows only in the Node's Events. If you may read it in one namespace, name that with --state-namespace.`,
      );
      return [];
    }
  };
}

function rowOf({ name, bootId }: Node, node: Node | undefined, reboots: RebootStatus[]): Row {
  if (!node) return { name, state: "deleted", bootID: undefined };
  const row = { name, bootID: node.bootId };
  if (!hasOurMarks(node) && !agentsAsked(node).includes(OUR_AGENT))
    return { ...row, state: node.bootId === bootId ? "cancelled" : "rebooted" };
  const reboot = reboots.find((each) => each.node === name);
  return { ...row, state: reboot?.step ?? node.labels[REBOOTING] ?? "requested", message: reboot?.message };
}

/** A Node that backs off lets the others pass, so the wait goes on for as long as they do. */
function whyStuck(open: Row[], reboots: RebootStatus[]): string | undefined {
  const overdue = reboots.find(({ step }) => step === "overdue");
  const halted = overdue?.node ?? open.find(({ state }) => state === "overdue")?.name;
  if (halted) return `All reboots have halted at ${halted}. ${overdue?.message ?? "See its Events."}`;
  if (open.some(({ state }) => state !== "backingOff")) return undefined;
  return `The drain of ${listOf(open.map(({ name }) => name))} timed out, and is tried again later.`;
}

function differs(row: Row, before: Row | undefined): boolean {
  return row.state !== before?.state || (row.message !== undefined && row.message !== before.message);
}

function show({ name, state, message }: Row): void {
  const words = state.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
  (state === "failed" ? remark : say)(`node/${name} ${words}${message ? `: ${message}` : ""}`);
}

import { PREFIXES, readValues } from "../../platform/annotations.ts";
import type { Metadata } from "../../platform/kubernetes/resources.ts";
import { matches } from "../../platform/kubernetes/selector.ts";
import { parseBoolean } from "../../platform/parsing.ts";
import {
  APPROVED,
  CORDONED,
  type Node,
  type NodePatch,
  OUR_AGENT,
  PEERS,
  REBOOT,
  REBOOTING,
  REQUIRED,
  type Rules,
  SCALE_DOWN_DISABLED,
  SCALE_DOWN_WAS,
} from "../model.ts";
import type { Reboot } from "../record.ts";

// What the labels and annotations of a Node say, and what they should say at each step.

type Marked = Pick<Metadata, "labels" | "annotations">;

const REQUESTS = PREFIXES.map((prefix) => `${prefix}reboot`);
const PAUSES = [
  ...PREFIXES.map((prefix) => `${prefix}paused`),
  ...PEERS.map((peer) => `${peer}/reboot-paused`),
];

/** In a patch, it removes our request however it is spelled. */
export const NO_REQUEST: Record<string, null> = Object.fromEntries(REQUESTS.map((key) => [key, null]));
export const A_REQUEST: Record<string, string | null> = { ...NO_REQUEST, [REBOOT]: "true" };

function readRequest({ annotations = {} }: Marked): { asked: boolean; problem: string | undefined } {
  const { values, problems } = readValues(annotations, { reboot: parseBoolean }, () => undefined);
  return { asked: values.reboot === true && problems.length === 0, problem: problems[0] };
}

function isAnnotated({ annotations = {} }: Marked): boolean {
  return REQUESTS.some((key) => key in annotations);
}

/** The agents that have been asked for a reboot. A peer comes first, since its request shows that it is running. */
export function agentsAsked(node: Marked): string[] {
  const peers = PEERS.filter((peer) => node.annotations?.[`${peer}/reboot-needed`] === "true");
  return readRequest(node).asked ? [...peers, OUR_AGENT] : peers;
}

export function requestsOf(node: Node, { labels }: Rules): string[] {
  return matches(labels, node.labels) ? agentsAsked(node) : [];
}

/** A report becomes a request once, so that a cancel stands. */
export function isNewReport({ annotations = {} }: Marked, requiredBoot: string | undefined): boolean {
  return requiredBoot !== undefined && annotations[REQUIRED] !== requiredBoot;
}

/** The request that /var/run/reboot-required calls for. A report from an earlier boot has been met. */
export function requestFor(
  node: Node,
  requiredBoot: string | undefined,
  rules: Rules,
): NodePatch | undefined {
  if (requiredBoot !== node.bootId || !isNewReport(node, requiredBoot)) return undefined;
  if (!matches(rules.labels, node.labels)) return undefined;
  return { labels: A_REQUEST, annotations: { ...A_REQUEST, [REQUIRED]: node.bootId } };
}

/** Why something that looks like a request is none. */
export function requestProblem(node: Node): string | undefined {
  if (isAnnotated(node) || !(REBOOT in node.labels)) return readRequest(node).problem;
  return `The label ${REBOOT} asks for nothing by itself. Set the annotation of that name to "true" too, or remove the label.`;
}

/** The key that pauses it. Any value but a clear "false" does, since whoever set it meant to hold the Node. */
export function pausedBy({ labels, annotations }: Node): string | undefined {
  const pauses = (text = "false"): boolean => {
    const value = parseBoolean(text);
    return !value.ok || value.value;
  };
  return PAUSES.find((key) => pauses(annotations[key]) || pauses(labels[key]));
}

export function hasOurMarks({ labels = {}, annotations = {} }: Marked): boolean {
  return (
    REBOOTING in labels || APPROVED in labels || CORDONED in annotations || SCALE_DOWN_WAS in annotations
  );
}

export function wants(metadata: Marked): boolean {
  const { labels = {} } = metadata;
  return (
    REBOOT in labels || isAnnotated(metadata) || hasOurMarks(metadata) || agentsAsked(metadata).length > 0
  );
}

export function showsApproval({ labels, annotations }: Node, agent: string): boolean {
  return (agent === OUR_AGENT ? labels[APPROVED] : annotations[`${agent}/reboot-ok`]) === "true";
}

export function isOursToUncordon({ unschedulable, annotations }: Node): boolean {
  return !unschedulable || CORDONED in annotations;
}

/** What brings the Node in line with its step. Undefined if it is. */
export function patchFor(node: Node, reboot: Reboot): NodePatch | undefined {
  const { step, agent } = reboot;
  const wanted = step === "releasing" ? released(node, reboot) : held(node, reboot);
  Object.assign(wanted.annotations, step === "releasing" ? allowScaleDown(node) : forbidScaleDown(node));
  wanted.labels[APPROVED] = step === "approved" && agent === OUR_AGENT ? "true" : null;
  for (const peer of PEERS) {
    // A peer's agent may ask again as soon as this is "false", so it stays until the reboot has ended.
    const stays = peer === agent && ["approved", "down", "settling"].includes(step);
    if (peer === agent && step === "approved") wanted.annotations[`${peer}/reboot-ok`] = "true";
    else if (!stays && showsApproval(node, peer)) wanted.annotations[`${peer}/reboot-ok`] = "false";
  }
  const differs = (part: "labels" | "annotations"): boolean =>
    Object.entries(wanted[part]).some(([key, value]) => (node[part][key] ?? null) !== value);
  return differs("labels") || differs("annotations") || wanted.unschedulable !== undefined
    ? wanted
    : undefined;
}

/** A drained Node looks unneeded to the cluster autoscaler. */
function forbidScaleDown({ annotations }: Node): NodePatch["annotations"] {
  const present = annotations[SCALE_DOWN_DISABLED] ?? "";
  return present === "true" ? {} : { [SCALE_DOWN_DISABLED]: "true", [SCALE_DOWN_WAS]: present };
}

function allowScaleDown({ annotations }: Node): NodePatch["annotations"] {
  const earlier = annotations[SCALE_DOWN_WAS];
  const isOurs = earlier !== undefined && annotations[SCALE_DOWN_DISABLED] === "true";
  return { [SCALE_DOWN_WAS]: null, ...(isOurs && { [SCALE_DOWN_DISABLED]: earlier || null }) };
}

function held({ unschedulable }: Node, { step }: Reboot): NodePatch {
  const labels = { [REBOOTING]: step };
  return unschedulable
    ? { labels, annotations: {} }
    : { labels, annotations: { [CORDONED]: "true" }, unschedulable: true };
}

function released(node: Node, { rebooted }: Reboot): NodePatch {
  // Once our marks have gone, so has the request that was met. One that is there now is new.
  const clearsRequest = rebooted ? hasOurMarks(node) : !isAnnotated(node);
  const request = clearsRequest ? NO_REQUEST : {};
  return {
    labels: { ...request, [REBOOTING]: null },
    annotations: { ...request, [CORDONED]: null },
    ...(node.unschedulable && CORDONED in node.annotations && { unschedulable: false }),
  };
}

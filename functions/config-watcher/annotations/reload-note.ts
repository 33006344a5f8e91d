import { shortHash } from "../../platform/hash.ts";
import type { Labels } from "../../platform/kubernetes/selector.ts";
import { type ObjectRef, type Pod, RELOAD_STATES, type ReloadNote } from "../model.ts";
import { PREFIXES } from "./values.ts";

// Any change to a Pod's annotations makes its kubelet refresh its volumes. Ours also says how far its reload has got.

const PREFIX = `${PREFIXES[0]}reload-`;

/** One for each object, as in `k8spatterns.io/reload-5d41402abc: 1234 reloaded 2026-01-01T12:00:05.000Z`. */
export function noteAnnotation(ref: ObjectRef, { change, state, at }: ReloadNote): Labels {
  return { [keyFor(ref)]: `${change} ${state} ${new Date(at).toISOString()}` };
}

export function readNotes(annotations: Labels, ref: ObjectRef): Pick<Pod, "note" | "refreshedAt"> {
  const ours = Object.keys(annotations).filter((key) => key.startsWith(PREFIX));
  const times = ours.flatMap((key) => parseNote(annotations[key])?.at ?? []);
  return times.length > 0
    ? { note: parseNote(annotations[keyFor(ref)]), refreshedAt: Math.max(...times) }
    : {};
}

function keyFor({ kind, name }: ObjectRef): string {
  return PREFIX + shortHash(`${kind}/${name}`, 10);
}

function parseNote(text = ""): ReloadNote | undefined {
  const [change, word, time = ""] = text.split(" ");
  const [state, at] = [RELOAD_STATES.find((each) => each === word), Date.parse(time)];
  return change && state && !Number.isNaN(at) ? { change, state, at } : undefined;
}

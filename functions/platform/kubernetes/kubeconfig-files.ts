import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { load } from "js-yaml";
import { messageOf } from "../error-message.ts";
import { isRecord } from "../json.ts";
import { listOf } from "../phrases.ts";
import { quote } from "../printable.ts";
import { KUBECTL_YAML } from "./yaml.ts";

/** A cluster, user or context as it is written. It is checked only if it is used. */
export interface Entry {
  name: string;
  fields: Record<string, unknown>;
  /** What its paths are relative to. */
  directory: string;
}

export interface Entries extends Record<"cluster" | "user" | "context", Map<string, Entry>> {
  current: string | undefined;
}

/** As kubectl merges: missing files are passed over, and the first to define a name wins. */
export function mergeKubeconfigs(files: string[]): Entries {
  const present = files.filter((file) => existsSync(file));
  if (present.length === 0) {
    throw new Error(
      `The kubeconfig ${listOf(files.map((file) => quote(file, 300)))} does not exist. Check KUBECONFIG.`,
    );
  }
  const all: Entries = { cluster: new Map(), user: new Map(), context: new Map(), current: undefined };
  for (const file of present) {
    const document = read(file);
    const directory = path.resolve(path.dirname(file));
    for (const kind of ["cluster", "user", "context"] as const) {
      for (const { name, [kind]: fields } of [document[`${kind}s`]].flat().filter(isRecord)) {
        if (typeof name === "string" && !all[kind].has(name))
          all[kind].set(name, { name, fields: isRecord(fields) ? fields : {}, directory });
      }
    }
    all.current ??= textOf(document["current-context"]);
  }
  return all;
}

/** An empty field is one that is not set. */
export function textOf(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

export function pathIn({ fields, directory }: Entry, field: string): string | undefined {
  const file = textOf(fields[field]);
  return file && path.resolve(directory, file);
}

function read(file: string): Record<string, unknown> {
  try {
    const text = readFileSync(file, "utf8");
    if (text.includes("\0")) throw new Error("it is UTF-16 or binary, and must be saved as UTF-8");
    const document = load(text, KUBECTL_YAML) ?? {};
    if (!isRecord(document)) throw new Error("it is not a YAML mapping");
    return document;
  } catch (cause) {
    // A YAML error goes on to quote the file, credentials included.
    const [summary] = messageOf(cause).split("\n");
    throw new Error(`The kubeconfig ${quote(file, 300)} cannot be read: ${summary}. Check KUBECONFIG.`, {
      cause,
    });
  }
}

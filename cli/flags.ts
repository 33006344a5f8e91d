import { InvalidArgumentError, Option } from "commander";
import { parseDuration } from "../functions/platform/duration.ts";
import { isNamespaceName } from "../functions/platform/kubernetes/object-names.ts";
import { parseSelector } from "../functions/platform/kubernetes/selector.ts";
import { type Parsed, splitList } from "../functions/platform/parsing.ts";
import type { Format } from "./output.ts";

// How the values of flags are read.

/** kubectl takes `-n=shop`, of which commander passes on `=shop`. */
function bare(text: string): string {
  return text.replace(/^=/, "");
}

function valueOf<T>(result: Parsed<T>): T {
  if (result.ok) return result.value;
  throw new InvalidArgumentError(result.problem);
}

/** An unset shell variable must not fall back to the current context or the default. */
export function nonEmpty(text: string): string {
  if (text.trim() !== "") return text;
  throw new InvalidArgumentError("It is empty. Give a value, or leave the flag out.");
}

export function namespaceName(text: string): string {
  if (isNamespaceName(bare(text))) return bare(text);
  throw new InvalidArgumentError('A namespace has lower-case letters, digits and "-".');
}

export function namespaceList(text: string, earlier: string[] = []): string[] {
  return [...new Set([...earlier, ...splitList(nonEmpty(text)).map(namespaceName)])];
}

export function fileList(text: string, earlier: string[] = []): string[] {
  return [...earlier, bare(text)];
}

export function podCount(text: string): number {
  if (/^\d{1,3}$/.test(bare(text).trim())) return Number(bare(text));
  throw new InvalidArgumentError("Give a whole number of Pods, up to 999.");
}

export function duration(text: string): number {
  return valueOf(parseDuration(text));
}

export function labelSelector(text: string): string {
  valueOf(parseSelector(nonEmpty(bare(text))));
  return bare(text);
}

export function variables(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^((?:[A-Za-z-]+:)?[A-Za-z_]\w*)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError("Write NAME=VALUE.");
  return { ...earlier, [name]: value };
}

export function outputFlag(): Option {
  return new Option("-o, --output <format>", "json or yaml").argParser((text): Format => {
    const format = bare(text);
    if (format === "json" || format === "yaml") return format;
    throw new InvalidArgumentError("Use json or yaml.");
  });
}

export function allNamespacesFlag(description: string): Option {
  return new Option("-A, --all-namespaces", description);
}

export function pauseLength(text: string): number {
  const length = valueOf(parseDuration(bare(text), 90));
  if (length === 0)
    throw new InvalidArgumentError(
      "A pause of no time would do nothing. For one with no end, leave --for out.",
    );
  return length;
}

export function reason(text: string): string {
  if (Buffer.byteLength(nonEmpty(text)) <= 200) return text.trim();
  throw new InvalidArgumentError("It is longer than 200 bytes. Shorten it, or name a ticket.");
}

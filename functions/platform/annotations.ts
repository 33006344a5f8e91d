import type { Labels } from "./kubernetes/selector.ts";
import { type Parsed, parseTyped } from "./parsing.ts";

/** The book's second edition moved from the first to the second. */
export const PREFIXES = ["k8spatterns.io/", "k8spatterns.com/"] as const;

type Parsers = Record<string, (text: string) => Parsed<unknown>>;

/** A name is absent if it is unset or invalid. */
export type Values<P extends Parsers> = {
  [Name in keyof P]?: Extract<ReturnType<P[Name]>, { ok: true }>["value"];
};

export function isOurAnnotation(key: string): boolean {
  return PREFIXES.some((prefix) => key.startsWith(prefix));
}

/** Reads our annotations under both prefixes. `unknown` says what is wrong with a name that has no parser, if anything is. */
export function readValues<P extends Parsers>(
  annotations: Labels,
  parsers: P,
  unknown: (key: string, name: string) => string | undefined,
): { values: Values<P>; problems: string[] } {
  const values = new Map<string, unknown>();
  const problems: string[] = [];
  for (const key of Object.keys(annotations).filter(isOurAnnotation).sort()) {
    const name = key.slice(key.indexOf("/") + 1);
    const parse = Object.hasOwn(parsers, name) ? parsers[name] : undefined;
    const result = parse && parseTyped(annotations[key] ?? "", parse);
    if (!result) problems.push(...[unknown(key, name) ?? []].flat());
    else if (!result.ok) problems.push(`${key} is invalid: ${result.problem}`);
    else if (values.has(name) && JSON.stringify(values.get(name)) !== JSON.stringify(result.value))
      problems.push(`${name} has different values under ${PREFIXES.join(" and ")}. Remove one of them.`);
    else values.set(name, result.value);
  }
  return { values: Object.fromEntries(values) as Values<P>, problems };
}

import { distance } from "fastest-levenshtein";
import { parseDuration } from "../../platform/duration.ts";
import { type Labels, parseSelector, type Selector } from "../../platform/kubernetes/selector.ts";
import { parseBoolean, type Parsed, parsed, refused } from "../../platform/parsing.ts";
import { quote } from "../../platform/printable.ts";
import { STRATEGY_NAMES, type StrategyName } from "../model.ts";
import { parseAmount } from "./amount.ts";
import { parseGlobs } from "./detect/globs.ts";

/** The book's second edition moved from the first to the second. */
export const PREFIXES = ["k8spatterns.io/", "k8spatterns.com/"] as const;

const PARSERS = {
  podDeleteSelector: parsePodSelector,
  restartConsumers: parseBoolean,
  restartStrategy: parseStrategy,
  maxUnavailable: parseAmount,
  minReady: parseDuration,
  watchKeys: parseWatchKeys,
  ignoreKeys: parseGlobs,
  restartDelay: parseDuration,
  paused: parseBoolean,
  dryRun: parseBoolean,
};

type Name = keyof typeof PARSERS;
export const ANNOTATION_NAMES = Object.keys(PARSERS) as Name[];

/** What an object's annotations ask for. A name is absent if it is unset or invalid. */
export type Policy = { [N in Name]?: Extract<ReturnType<(typeof PARSERS)[N]>, { ok: true }>["value"] } & {
  /** Nothing is restarted while there is one. */
  problems: string[];
  /** It names Pods, or may be trying to. */
  annotated: boolean;
};

export function isOurAnnotation(key: string): boolean {
  return PREFIXES.some((prefix) => key.startsWith(prefix));
}

export function readPolicy(annotations: Labels): Policy {
  const values = new Map<Name, unknown>();
  const problems: string[] = [];
  for (const key of Object.keys(annotations).filter(isOurAnnotation).sort()) {
    const typed = key.slice(key.indexOf("/") + 1);
    const name = ANNOTATION_NAMES.find((each) => each === typed);
    const result = name ? PARSERS[name](annotations[key] ?? "") : undefined;
    if (!name || !result)
      problems.push(`${quote(key)} is not an annotation of config-watcher. ${suggestName(typed)}`);
    else if (!result.ok) problems.push(`${key} is invalid: ${result.problem}`);
    else if (values.has(name) && JSON.stringify(values.get(name)) !== JSON.stringify(result.value)) {
      problems.push(`${name} has different values under ${PREFIXES.join(" and ")}. Remove one of them.`);
    } else values.set(name, result.value);
  }
  const annotated =
    problems.length > 0 || values.has("podDeleteSelector") || values.get("restartConsumers") === true;
  return { ...Object.fromEntries(values), problems, annotated };
}

/** A value that cannot be read exempts the Pod too: whoever wrote it did not want it deleted. */
export function isExempt(podAnnotations: Labels = {}): boolean {
  return PREFIXES.some((prefix) => {
    const result = parseBoolean(podAnnotations[`${prefix}skipRestart`] ?? "false");
    return !result.ok || result.value;
  });
}

function suggestName(typed: string): string {
  if (typed === "skipRestart") return "It belongs on a Pod. To hold this object's restarts, use paused.";
  const near = ANNOTATION_NAMES.find(
    (name) => distance(name.toLowerCase(), typed.toLowerCase()) <= name.length / 3,
  );
  return near
    ? `Did you mean ${PREFIXES[0]}${near}?`
    : `Remove it, or use one of ${ANNOTATION_NAMES.join(", ")}.`;
}

function parsePodSelector(text: string): Parsed<Selector> {
  const result = parseSelector(text);
  if (!result.ok || result.value.some(({ operator }) => operator !== "absent" && operator !== "notin"))
    return result;
  return refused(
    `${quote(text)} requires no label, so it could select the whole namespace. Add one, like "app=web".`,
  );
}

function parseStrategy(text: string): Parsed<StrategyName> {
  const strategy = STRATEGY_NAMES.find((each) => each === text.trim().toLowerCase());
  return strategy
    ? parsed(strategy)
    : refused(`${quote(text)} is not a strategy. Use one of ${STRATEGY_NAMES.join(", ")}.`);
}

function parseWatchKeys(text: string): Parsed<string[]> {
  const result = parseGlobs(text);
  if (!result.ok || result.value.length > 0) return result;
  return refused(
    "it names no key, so nothing would ever restart. Name some, or remove it to watch them all.",
  );
}

import { PREFIXES } from "../../platform/annotations.ts";
import type { Labels } from "../../platform/kubernetes/selector.ts";
import { parseBoolean, type Parsed, parsed, parseTyped, refused } from "../../platform/parsing.ts";
import { quote } from "../../platform/printable.ts";
import { STRATEGY_CHOICES, type StrategyChoice } from "../model.ts";

export { isOurAnnotation, PREFIXES, readValues, type Values } from "../../platform/annotations.ts";

/** A value that cannot be read exempts too: whoever wrote it did not want the Pod deleted. */
export function isExempt(annotations: Labels = {}): boolean {
  return PREFIXES.some((prefix) => {
    const result = parseTyped(annotations[`${prefix}skipRestart`] ?? "false", parseBoolean);
    return !result.ok || result.value;
  });
}

export function parseStrategy(text: string): Parsed<StrategyChoice> {
  const strategy = STRATEGY_CHOICES.find((each) => each === text.trim().toLowerCase());
  return strategy
    ? parsed(strategy)
    : refused(`${quote(text)} is not a strategy. Use one of ${STRATEGY_CHOICES.join(", ")}.`);
}

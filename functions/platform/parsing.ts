import { quote } from "./printable.ts";

/** What came of reading text that a person typed. A problem names the cause and the remedy. */
export type Parsed<T> = { ok: true; value: T } | { ok: false; problem: string };

export function parsed<T>(value: T): Parsed<T> {
  return { ok: true, value };
}

export function refused(problem: string): Parsed<never> {
  return { ok: false, problem };
}

const IN_QUOTES = /^\s*["'\p{Pi}„]([^"'\p{Pi}\p{Pf}]*)["'\p{Pi}\p{Pf}]\s*$/u;

/** Helm's `quote` and an env file leave quotes inside a value. One that means nothing with them is read without. */
export function parseTyped<T>(text: string, parse: (text: string) => Parsed<T>): Parsed<T> {
  const result = parse(text);
  const inside = result.ok ? undefined : IN_QUOTES.exec(text)?.[1]?.trim();
  return inside ? parse(inside) : result;
}

export function parseBoolean(text: string): Parsed<boolean> {
  const word = text.trim().toLowerCase();
  if (["true", "yes", "on", "1"].includes(word)) return parsed(true);
  if (["false", "no", "off", "0"].includes(word)) return parsed(false);
  return refused(`${quote(text)} is neither true nor false. Write "true" or "false".`);
}

/** The entries of a list that is separated by commas or line breaks. */
export function splitList(text: string): string[] {
  return text
    .split(/[,\n]/)
    .map((entry) => entry.trim())
    .filter((entry) => entry !== "");
}

import { quote } from "./printable.ts";

/** What came of reading text that a person typed. A problem names the cause and the remedy. */
export type Parsed<T> = { ok: true; value: T } | { ok: false; problem: string };

export function parsed<T>(value: T): Parsed<T> {
  return { ok: true, value };
}

export function refused(problem: string): Parsed<never> {
  return { ok: false, problem };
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

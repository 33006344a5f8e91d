import ms, { type StringValue } from "ms";
import { type Parsed, parsed, refused } from "./parsing.ts";
import { quote } from "./printable.ts";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Go has these, and `ms` does not. */
const TINY_UNITS = new Map([
  ["ns", 1e-6],
  ["us", 1e-3],
  ["µs", 1e-3],
]);
const DURATION_PART = /(\d+(?:\.\d*)?|\.\d+)\s*([a-zµ]+)\s*/gy;

/** Reads a Go duration, in milliseconds. Its units may also be days, or spelt out: `1d`, `5min`. */
export function parseDuration(text: string, mostDays = 1): Parsed<number> {
  const typed = text.trim().toLowerCase().replace(/^\+/, "");
  if (typed === "0") return parsed(0);
  if (/^\d+$/.test(typed) && Number(typed) * SECOND <= mostDays * DAY)
    return refused(`${quote(text)} has no unit. Write "${Number(typed)}s" for seconds.`);

  const parts = typed.length > 64 ? [] : [...typed.matchAll(DURATION_PART)];
  // An unknown unit makes it NaN.
  const total = parts.reduce(
    (sum, [, amount, unit = ""]) =>
      sum + Number(amount) * (TINY_UNITS.get(unit) ?? ms(`1${unit}` as StringValue)),
    0,
  );
  if (parts.length === 0 || parts.map(([whole]) => whole).join("") !== typed || Number.isNaN(total)) {
    return refused(`${quote(text)} is not a duration. Write one like "30s", "5m" or "1h30m".`);
  }
  if (total <= mostDays * DAY) return parsed(Math.round(total));
  return refused(
    `${quote(text)} is over ${mostDays === 1 ? "a day" : `${mostDays} days`}. Write "${mostDays * 24}h" or less.`,
  );
}

/** The two largest units, as kubectl shows an age: `450ms`, `12s`, `3m20s`, `2d5h`. */
export function formatDuration(milliseconds: number): string {
  if (milliseconds <= 0) return "0s";
  if (milliseconds < SECOND) return `${Math.round(milliseconds)}ms`;
  const seconds = Math.round(milliseconds / SECOND);
  const amounts = [seconds / 86_400, (seconds / 3600) % 24, (seconds / 60) % 60, seconds % 60].map(
    Math.floor,
  );
  const first = amounts.findIndex((amount) => amount > 0);
  return amounts
    .map((amount, index) => (amount > 0 && index <= first + 1 ? `${amount}${"dhms"[index]}` : ""))
    .join("");
}

/** `2026-01-01T22:00:00Z` */
export function formatTime(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, "Z");
}

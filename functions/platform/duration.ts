import { type Parsed, parsed, refused } from "./parsing.ts";
import { quote } from "./printable.ts";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: SECOND, m: MINUTE, h: HOUR };
const DURATION_PART = /(\d+(?:\.\d*)?|\.\d+) ?(ns|us|µs|ms|s|m|h) ?/gy;

/** Reads a Go duration, in milliseconds. */
export function parseDuration(text: string, mostDays = 1): Parsed<number> {
  const typed = text.trim().toLowerCase().replace(/^\+/, "");
  if (typed === "0") return parsed(0);
  if (/^\d{1,9}$/.test(typed)) return refused(`${quote(text)} has no unit. Write "${typed}s" for seconds.`);

  const parts = typed.length > 64 ? [] : [...typed.matchAll(DURATION_PART)];
  if (parts.length === 0 || parts.map(([whole]) => whole).join("") !== typed) {
    return refused(`${quote(text)} is not a duration. Write one like "30s", "5m" or "1h30m".`);
  }
  const total = parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * (UNITS[unit ?? ""] ?? 0), 0);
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

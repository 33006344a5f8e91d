import { type Parsed, parsed, refused } from "../parsing.ts";
import { quote } from "../printable.ts";

const NAMES = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const GROUPS = new Map([
  ["daily", "mon-sun"],
  ["weekday", "mon-fri"],
  ["weekend", "sat-sun"],
]);

/** Reads names and ranges like `Mon-Wed, Sat` as sorted numbers, with Monday as 0. No text means every day. */
export function parseWeekdays(text: string): Parsed<number[]> {
  const entries = text
    .replace(/ ?- ?| (?:to|through|thru) /gi, "-")
    .replace(/every ?day/i, "daily")
    .split(/ and |[ ,&/]/i)
    .filter((entry) => entry !== "");
  const days = new Set<number>();
  for (const entry of entries.length > 0 ? entries : ["daily"]) {
    const range = GROUPS.get(entry.toLowerCase().replace(/s$/, "")) ?? entry;
    const ends = range.split("-").map(dayOf);
    const [first = -1, last = first] = ends;
    if (ends.length > 2 || ends.includes(-1)) {
      return refused(
        `${quote(entry)} is not a day or a range of days. Write English names before the times, like "Mon-Fri" or "Sat,Sun".`,
      );
    }
    if (ends.length === 2 && first === last)
      return refused(`${quote(entry)} could be one day or all week. Name the day once, or write "Mon-Sun".`);
    for (let step = 0; step <= (last - first + 7) % 7; step++) days.add((first + step) % 7);
  }
  return parsed([...days].sort((a, b) => a - b));
}

/** `Mon-Wed,Sat`, and nothing for every day. */
export function formatWeekdays(days: readonly number[]): string {
  const has = (day: number): boolean => days.includes((day + 7) % 7);
  const nameOf = (day: number): string => NAMES[day % 7]?.slice(0, 3) ?? "";
  return days
    .filter((day) => !has(day - 1))
    .map((first) => {
      let last = first;
      while (has(last + 1)) last++;
      return last === first
        ? nameOf(first)
        : `${nameOf(first)}${last - first > 1 ? "-" : ","}${nameOf(last)}`;
    })
    .join(",");
}

/** Two letters tell the days apart: `Tu`, `Tues.` and `Tuesdays` are one day, and `T` is none. */
function dayOf(word: string): number {
  const start = word.toLowerCase().replace(/\.$/, "");
  return start.length < 2 ? -1 : NAMES.findIndex((name) => `${name.toLowerCase()}s`.startsWith(start));
}

import { DAY, MINUTE } from "../duration.ts";
import { type Parsed, parsed, refused } from "../parsing.ts";
import { quote } from "../printable.ts";
import { formatHours, type Hours, parseHours } from "./hours.ts";
import { clockChangeBetween, offsetAt, parseTimeZone } from "./time-zone.ts";
import { formatWeekdays, parseWeekdays } from "./weekdays.ts";

/** Times of the week at which something may begin. */
export type Window = {
  /** In its normal spelling, for messages. */
  text: string;
  ranges: Range[];
};

interface Range extends Hours {
  /** The days on which it starts. Monday is 0. */
  days: number[];
  zone: string;
}

export const MAX_WINDOW_LENGTH = 500;

const WEEK = 7 * DAY;
const A_MONDAY = Date.UTC(1970, 0, 5);
const EXAMPLE = '"Mon-Fri 22:00-04:00 Europe/Berlin"';
const TIME = String.raw`(?:\d[\d:.h]*(?: ?[ap]\.?m\b\.?)?|noon|midnight)`;
const RANGE = new RegExp(String.raw`^(\D*?)(?:from )?(${TIME})(?: ?- ?| to | until )(${TIME})(.*)$`, "i");
const CRON = /^(?:@|(?:CRON_)?TZ=|(?:[\d*,/-]+ ){2}[\d*?,/-]+ \S+ \S)/i;

/** Reads `[days] start-end [zone]`, or several of them separated by `;` or line breaks. */
export function parseWindow(text: string): Parsed<Window> {
  if (text.length > MAX_WINDOW_LENGTH)
    return refused(`${quote(text, 40)} is over ${MAX_WINDOW_LENGTH} characters. Write fewer ranges.`);

  const entries = entriesOf(text);
  if (entries.length === 0) return refused(`${quote(text)} has no times. Write a window like ${EXAMPLE}.`);
  const ranges: Range[] = [];
  const zoneless: string[] = [];
  for (const entry of entries) {
    const range = parseRange(entry);
    if (!range.ok) return range;
    if (!range.value.zone) zoneless.push(entry);
    ranges.push({ ...range.value, zone: range.value.zone ?? "UTC" });
  }
  // People write the zone once, at the end, and mean it for all.
  if (zoneless[0] && ranges.some(({ zone }) => zone !== "UTC")) {
    return refused(
      `${quote(zoneless[0])} has no time zone, though another range has one. Give each range its zone.`,
    );
  }
  return parsed({ text: ranges.map(formatRange).join("; "), ranges });
}

/**
 * `now` if the window is open, or else when it next opens. It is open whenever the zone's clocks show a time in a
 * range: so twice in an hour that they repeat, and never in one that they skip.
 */
export function opensAt(window: Window, now: number): number {
  return Math.min(...window.ranges.map((range) => rangeOpensAt(range, now)));
}

function rangeOpensAt(range: Range, now: number): number {
  const wait = waitFor(range, now + offsetAt(range.zone, now));
  if (wait === 0) return now;
  const change = clockChangeBetween(range.zone, now, now + wait);
  return change === undefined ? now + wait : rangeOpensAt(range, change);
}

/** The time until the range opens, on a clock that never jumps. */
function waitFor({ days, start, end }: Range, wallClock: number): number {
  const length = (end - start) * MINUTE + (end < start ? DAY : 0);
  const waits = days.map((day) => {
    const sinceOpening = (((wallClock - A_MONDAY - day * DAY - start * MINUTE) % WEEK) + WEEK) % WEEK;
    return sinceOpening < length ? 0 : WEEK - sinceOpening;
  });
  return Math.min(...waits);
}

/** Without the quotes, dashes and spaces that editors and shells leave. */
function entriesOf(text: string): string[] {
  return text
    .normalize("NFKC")
    .replace(/["'`\p{Pi}\p{Pf}\p{Cf}]/gu, "")
    .replace(/\p{Dash}/gu, "-")
    .split(/[;\r\n]/)
    .map((entry) => entry.replace(/\s+/g, " ").trim())
    .filter((entry) => entry !== "");
}

function parseRange(entry: string): Parsed<Omit<Range, "zone"> & { zone?: string }> {
  if (CRON.test(entry)) {
    return refused(
      `${quote(entry)} looks like cron, which names moments and not ranges. Write a window like ${EXAMPLE}.`,
    );
  }
  const [, before, from = "", to = "", after = ""] = RANGE.exec(entry) ?? [];
  if (before === undefined) {
    return refused(
      `${quote(entry)} is not days, a range of times and a zone. Write it like ${EXAMPLE}, or "Sat,Sun 00:00-24:00" for whole days.`,
    );
  }
  if (/^[0-7]$/.test(from) && /^[0-7]$/.test(to) && /^ \d/.test(after))
    return refused(`${quote(entry)} has days as numbers. Write their names, like ${EXAMPLE}.`);
  const days = parseWeekdays(before.replace(/: ?$/, ""));
  if (!days.ok) return days;
  const hours = parseHours(from, to);
  if (!hours.ok) return hours;

  const rest = after.replace(/^[ ,(]+|[ ,)]+$/g, "");
  if (rest === "") return parsed({ days: days.value, ...hours.value });
  if (new RegExp(`${TIME} ?- ?${TIME}`, "i").test(rest))
    return refused(`${quote(entry)} has more than one range of times. Separate them with ";".`);
  if (parseWeekdays(rest.split(" ")[0] ?? "").ok)
    return refused(`${quote(entry)} has days after its times. Put them first, like ${EXAMPLE}.`);
  const zone = parseTimeZone(rest);
  return zone.ok ? parsed({ days: days.value, ...hours.value, zone: zone.value }) : zone;
}

function formatRange(range: Range): string {
  return `${formatWeekdays(range.days)} ${formatHours(range)} ${range.zone}`.trim();
}

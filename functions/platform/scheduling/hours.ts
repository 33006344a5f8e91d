import { type Parsed, parsed, refused } from "../parsing.ts";
import { quote } from "../printable.ts";

/** Minutes after midnight. The end is left out, and is less than the start if it falls on the next day. */
export interface Hours {
  start: number;
  end: number;
}

interface Time {
  minutes: number;
  /** How it says which half of the day it is in. `5` does not; `5:00` does only by convention. */
  form: "certain" | "am/pm" | "clock" | "bare";
}

const NOON = 12 * 60;
const MIDNIGHT = 24 * 60;
const TIME = /^(\d{1,2})(?:[:.h]?([0-5]\d)(?::00)?|h)? ?(?:([ap])\.?m\.?)?$/;

export function parseHours(from: string, to: string): Parsed<Hours> {
  const [first, last] = [timeOf(from), timeOf(to)];
  if (!first || !last)
    return refused(`${quote(first ? to : from)} is not a time of day. Write one from "00:00" to "24:00".`);

  const typed = quote(`${from}-${to}`);
  const hours = { start: first.minutes, end: last.minutes || MIDNIGHT };
  if (looksLikeOfficeHours(hours) && first.form !== "am/pm" && last.form !== "am/pm") {
    const byDay = formatHours({ ...hours, end: hours.end + NOON });
    return refused(
      `${typed} could mean morning or evening. Write "${byDay}" to end the same day, or "${formatHours(hours)}" to end on the next.`,
    );
  }
  if (isAmbiguous(first, last, to)) {
    return refused(
      `${typed} could mean morning or evening. Write 24-hour times like "09:00-17:00", or "9am-5pm".`,
    );
  }
  if (first.minutes === MIDNIGHT)
    return refused(`${typed} starts when its day is over. Start at "00:00" on the next day.`);
  if (first.minutes === last.minutes) {
    return refused(
      `${typed} starts when it ends, which could mean never or always. Write "00:00-24:00" for a whole day.`,
    );
  }
  return parsed(hours);
}

export function formatHours(hours: Hours): string {
  const pad = (amount: number): string => String(Math.floor(amount)).padStart(2, "0");
  const format = (minutes: number): string =>
    looksLikeOfficeHours(hours)
      ? `${Math.floor(minutes / 60)}:${pad(minutes % 60)}am`
      : `${pad(minutes / 60)}:${pad(minutes % 60)}`;
  return `${format(hours.start)}-${format(hours.end)}`;
}

/** Read as 24-hour times, 09:00-05:00 is open for 20 hours. Most who write it mean the 8 of a working day. */
function looksLikeOfficeHours({ start, end }: Hours): boolean {
  return start >= 7 * 60 && start < NOON && end >= 3 * 60 && end < start;
}

function isAmbiguous(first: Time, last: Time, to: string): boolean {
  const forms = [first.form, last.form];
  if (forms.includes("am/pm")) return forms.includes("clock") || forms.includes("bare");
  if (first.form === "bare" && last.form === "bare") return true;
  // 12:30-5:00 may end in the afternoon.
  const isMorningToEarlier = first.minutes < 13 * 60 && last.minutes < first.minutes;
  return isMorningToEarlier && last.form !== "certain" && !/^\d\d/.test(to);
}

function timeOf(text: string): Time | undefined {
  const word = text.toLowerCase().replace("noon", "12pm");
  if (word === "midnight") return { minutes: 0, form: "certain" };
  const [, digits, minute, half] = TIME.exec(word) ?? [];
  if (digits === undefined) return undefined;
  const hour = Number(digits);
  const minutes = (half ? (hour % 12) + (half === "p" ? 12 : 0) : hour) * 60 + Number(minute ?? 0);
  if (half) return hour >= 1 && hour <= 12 ? { minutes, form: "am/pm" } : undefined;
  if (minutes > MIDNIGHT) return undefined;
  if (hour > 12 || digits.startsWith("0")) return { minutes, form: "certain" };
  return { minutes, form: minute ? "clock" : "bare" };
}

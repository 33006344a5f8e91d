import { MINUTE } from "../duration.ts";
import { type Parsed, parsed, refused } from "../parsing.ts";
import { quote } from "../printable.ts";

// A minus needs its "UTC", or the slip 09:00-12:00-14:00 would pass for a range and an offset.
const OFFSET = /^(?:UTC|GMT|(?=\+)) ?([+-]) ?(\d{1,2})(?::?([0-5]\d))?$/i;
const REMEDY = 'Write a name like "Europe/Berlin", or a fixed offset like "UTC+01:00".';

// The first formatter loads ICU's data, so none is made until a zone has a name.
const formatters = new Map<string, Intl.DateTimeFormat>();

/** Gives `UTC`, a fixed offset like `UTC+02:00`, or an IANA name. */
export function parseTimeZone(text: string): Parsed<string> {
  if (/^(?:UTC|GMT|Z)$/i.test(text)) return parsed("UTC");
  const [, sign, hours = "", minutes = "00"] = OFFSET.exec(text) ?? [];
  if (sign && Number(hours) <= 14) return parsed(`UTC${sign}${hours.padStart(2, "0")}:${minutes}`);

  // Intl would take these, and not as they were meant: EST has no summer time, and BST is Bangladesh.
  if (/^[a-z]{2,4}$/i.test(text)) {
    return refused(
      `${quote(text)} is an abbreviation, which does not say whether daylight saving applies. ${REMEDY}`,
    );
  }
  if (/^Etc\/GMT[+-][1-9]/i.test(text))
    return refused(`${quote(text)} has the opposite sign to its offset from UTC. ${REMEDY}`);

  const unknown = refused(`${quote(text)} is not a time zone. ${REMEDY}`);
  // Some versions of Node take a bare offset for a zone.
  if (!/^[a-z]/i.test(text)) return unknown;
  try {
    // Intl renames some zones (Asia/Kolkata to Asia/Calcutta), so take only its capitals.
    const { timeZone } = formatterOf(text).resolvedOptions();
    return parsed(timeZone.toLowerCase() === text.toLowerCase() ? timeZone : text);
  } catch (error) {
    if (error instanceof RangeError) return unknown;
    throw error;
  }
}

/** How far the zone's clocks are ahead of UTC at a moment, in milliseconds. */
export function offsetAt(zone: string, time: number): number {
  const name = /^UTC(?:$|[+-])/.test(zone) ? zone : formatterOf(zone).format(time);
  const [, sign, hours, minutes] = /([+-])(\d\d):(\d\d)/.exec(name) ?? [];
  return sign ? (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE : 0;
}

/** When the zone's clocks change after `from`, up to `to`. No zone changes twice in a week, the most that is asked for. */
export function clockChangeBetween(zone: string, from: number, to: number): number | undefined {
  const offset = offsetAt(zone, from);
  if (offsetAt(zone, to) === offset) return undefined;
  let [before, after] = [Math.floor(from / MINUTE), Math.floor(to / MINUTE)];
  while (after - before > 1) {
    const middle = Math.floor((before + after) / 2);
    if (offsetAt(zone, middle * MINUTE) === offset) before = middle;
    else after = middle;
  }
  return after * MINUTE;
}

function formatterOf(timeZone: string): Intl.DateTimeFormat {
  // Names match in any case, so one key for each keeps the cache as small as the list of zones.
  const key = timeZone.toLowerCase();
  const formatter =
    formatters.get(key) ?? new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  formatters.set(key, formatter);
  return formatter;
}

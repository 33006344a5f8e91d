import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { DAY, HOUR, MINUTE } from "../../functions/platform/duration.ts";
import {
  MAX_WINDOW_LENGTH,
  opensAt,
  parseWindow,
  type Window,
} from "../../functions/platform/scheduling/window.ts";

function windowOf(text: string): Window {
  const result = parseWindow(text);
  if (!result.ok) throw new Error(result.problem);
  return result.value;
}

const NIGHTS = "Mon-Fri 22:00-04:00 Europe/Berlin";
const OFFICE = "09:00-17:00 UTC";

test.for([
  [NIGHTS, NIGHTS],
  [NIGHTS.toLowerCase(), NIGHTS],
  [NIGHTS.toUpperCase(), NIGHTS],
  [`${NIGHTS}\n`, NIGHTS],
  [`\ufeff ${NIGHTS};\r\n`, NIGHTS],
  [`"${NIGHTS}"`, NIGHTS],
  [`'${NIGHTS}'`, NIGHTS],
  [`“${NIGHTS}”`, NIGHTS],
  ["Mon–Fri 22:00—04:00 Europe/Berlin", NIGHTS],
  ["Mon - Fri\t22:00 - 04:00\u00a0Europe/Berlin", NIGHTS],
  ["Monday to Friday, from 10 p.m. to 4 a.m. (Europe/Berlin)", NIGHTS],
  ["Weekdays: 22.00-4.00 Europe/Berlin", NIGHTS],
  ["Mo-Fr 2200-0400 Europe/Berlin", NIGHTS],
  ["Mon,Tues,Wed,Thurs.,Fri 22:00:00-04:00:00 Europe/Berlin", NIGHTS],
  ["9:00-17:00", OFFICE],
  ["9am-5pm", OFFICE],
  ["9:00 AM - 5:00 PM gmt", OFFICE],
  ["every day 9am-17:00Z", OFFICE],
  ["Mon-Sun 09:00-17:00", OFFICE],
  ["Mon, Wed 09:00-17:00", `Mon,Wed ${OFFICE}`],
  ["Sat,Sun 09:00-17:00", `Sat,Sun ${OFFICE}`],
  ["Sundays and Saturdays 09:00-17:00", `Sat,Sun ${OFFICE}`],
  ["Fri-Mon 09:00-17:00", `Fri-Mon ${OFFICE}`],
  ["12am-12pm", "00:00-12:00 UTC"],
  ["noon-midnight", "12:00-24:00 UTC"],
  ["22:00-00:00", "22:00-24:00 UTC"],
  ["9am-5am", "9:00am-5:00am UTC"],
  ["04:00-02:00", "04:00-02:00 UTC"],
  ["09:00-17:00 UTC+2", "09:00-17:00 UTC+02:00"],
  ["09:00-17:00 GMT−3:30", "09:00-17:00 UTC-03:30"],
  ["09:00-17:00 Asia/Kolkata", "09:00-17:00 Asia/Kolkata"],
  ["09:00-17:00 America/Port-au-Prince", "09:00-17:00 America/Port-au-Prince"],
  ["Sat 09:00-17:00;Sun 09:00-17:00", `Sat ${OFFICE}; Sun ${OFFICE}`],
  ["Sat 09:00-17:00\nSun 09:00-17:00\n", `Sat ${OFFICE}; Sun ${OFFICE}`],
] as const)("%j is read as %j", ([typed, text]) => {
  expect(windowOf(typed).text).toBe(text);
  expect(JSON.parse(JSON.stringify(windowOf(typed)))).toEqual(windowOf(text));
});

test.for([
  ["", /no times.*Mon-Fri/],
  ["Sat,Sun", /00:00-24:00" for whole days/],
  ["22:00", /range of times.*Mon-Fri/],
  ["0 22 * * 1-5", /cron.*Mon-Fri/],
  ["*/5 1-4 * * MON", /cron/],
  ["@daily", /cron/],
  ["10:00-10:00", /never or always.*00:00-24:00/],
  ["00:00-00:00", /never or always/],
  ["24:00-04:00", /day is over.*00:00/],
  ["22:00-24:01", /"24:01" is not a time/],
  ["22:60-23:00", /"22:60" is not a time/],
  ["13pm-2am", /"13pm" is not a time/],
  ["9-5", /morning or evening.*09:00-17:00/],
  ["1-5pm", /morning or evening/],
  ["9:00-5:00", /morning or evening/],
  ["09:00-05:00", /morning or evening.*"09:00-17:00".*"9:00am-5:00am"/],
  ["08:30-04:30", /"08:30-16:30".*"8:30am-4:30am"/],
  ["10:00-2am", /morning or evening/],
  ["Mon-Mon 09:00-17:00", /one day or all week.*Mon-Sun/],
  ["T 09:00-17:00", /"T" is not a day.*Mon-Fri/],
  ["Mon- 09:00-17:00", /"Mon-" is not a day/],
  ["Mon-Wed-Fri 09:00-17:00", /is not a day/],
  ["Montag 09:00-17:00", /English/],
  ["1-5 09:00-17:00", /days as numbers.*Mon-Fri/],
  ["09:00-17:00 Mon-Fri", /days after its times.*first/],
  ["09:00-12:00, 14:00-17:00", /more than one range.*";"/],
  ["09:00-17:00 CET", /daylight saving.*Europe\/Berlin/],
  ["09:00-17:00 EST", /abbreviation/],
  ["09:00-17:00 Etc/GMT+2", /opposite sign.*UTC\+01:00/],
  ["09:00-17:00 UTC+15", /not a time zone/],
  ["09:00-17:00 Europe/Berln", /"Europe\/Berln" is not a time zone.*Europe\/Berlin/],
  ["09:00-12:00-14:00", /"-14:00" is not a time zone/],
  [`Sat 10:00-12:00; ${NIGHTS}`, /"Sat 10:00-12:00" has no time zone.*each range/],
  ["\u001b[2J", /^"\\u001b\[2J"/],
] as const)("%j is refused", ([typed, problem]) => {
  expect(parseWindow(typed)).toEqual({ ok: false, problem: expect.stringMatching(problem) });
});

test("the length is limited", () => {
  expect(windowOf(NIGHTS.padEnd(MAX_WINDOW_LENGTH)).text).toBe(NIGHTS);
  expect(parseWindow(NIGHTS.padEnd(MAX_WINDOW_LENGTH + 1))).toMatchObject({
    problem: expect.stringContaining("over 500 characters"),
  });
});

// 5 January 2026 is a Monday. Berlin skips 02:00-03:00 on 29 March, and repeats it on 25 October, both at 01:00 UTC.
test.for([
  ["the start is inside", "22:00-04:00", "01-05T22:00", "01-05T22:00"],
  ["midnight is inside", "22:00-04:00", "01-06T00:00", "01-06T00:00"],
  ["the last moment is inside", "22:00-04:00", "01-06T03:59:59.999", "01-06T03:59:59.999"],
  ["the end is outside", "22:00-04:00", "01-06T04:00", "01-06T22:00"],
  ["24:00 ends the day", "Mon 22:00-24:00", "01-06T00:00", "01-12T22:00"],
  ["a whole day has no gap", "00:00-24:00", "01-05T23:59:59.999", "01-05T23:59:59.999"],
  ["Friday's night reaches into Saturday", NIGHTS, "01-10T02:00", "01-10T02:00"],
  ["Monday's small hours are Sunday's night", NIGHTS, "01-05T01:00", "01-05T21:00"],
  ["Sunday's night reaches into the next week", "Sun 22:00-04:00", "01-05T01:00", "01-05T01:00"],
  ["Fri-Mon has Sunday", "Fri-Mon 09:00-17:00", "01-11T08:00", "01-11T09:00"],
  ["Fri-Mon has no Tuesday", "Fri-Mon 09:00-17:00", "01-06T10:00", "01-09T09:00"],
  ["the earliest range wins", "Fri 09:00-10:00; Wed 11:00-12:00", "01-05T00:00", "01-07T11:00"],
  ["UTC+2 is east of Greenwich", "Tue 01:00-02:00 UTC+2", "01-05T00:00", "01-05T23:00"],
  ["a wait across the spring change", NIGHTS, "03-28T12:00", "03-30T20:00"],
  ["a wait across the autumn change", NIGHTS, "10-24T12:00", "10-26T21:00"],
  ["a skipped start opens at the jump", "02:30-04:00 Europe/Berlin", "03-28T12:00", "03-29T01:00"],
  ["a skipped range waits for the next", "Sun 02:00-03:00 Europe/Berlin", "03-28T12:00", "04-05T00:00"],
  ["a repeated start opens the first time", "02:15-02:45 Europe/Berlin", "10-24T12:00", "10-25T00:15"],
  ["and the second time", "02:15-02:45 Europe/Berlin", "10-25T00:45", "10-25T01:15"],
  ["a repeated end opens again at the jump", "01:00-02:30 Europe/Berlin", "10-25T00:30", "10-25T01:00"],
] as const)("%s", ([, text, now, opening]) => {
  expect(new Date(opensAt(windowOf(text), Date.parse(`2026-${now}Z`)))).toEqual(new Date(`2026-${opening}Z`));
});

test("Intl is asked for one formatter a named zone, and none for an offset", () => {
  const { DateTimeFormat } = Intl;
  const made = vi.spyOn(Intl, "DateTimeFormat").mockImplementation(function (locale, options) {
    return new DateTimeFormat(locale, options);
  });
  onTestFinished(() => made.mockRestore());
  for (const zone of ["", "UTC+2", "Asia/Tokyo", "asia/tokyo"]) opensAt(windowOf(`09:00-17:00 ${zone}`), 0);
  expect(made).toHaveBeenCalledTimes(1);
});

test("opensAt agrees with reading the zone's clock minute by minute", { timeout: 60_000 }, () => {
  const DAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
  // Lord Howe moves by half an hour, Santiago at midnight, and Apia left out a whole day.
  const changes = fc.constantFrom(
    ["Europe/Berlin", "2026-03-29T01:00Z"],
    ["Europe/Berlin", "2026-10-25T01:00Z"],
    ["Australia/Lord_Howe", "2026-04-04T15:00Z"],
    ["America/Santiago", "2026-04-05T03:00Z"],
    ["America/Santiago", "2026-09-06T04:00Z"],
    ["Pacific/Apia", "2011-12-30T10:00Z"],
  );
  const minute = fc.oneof(fc.nat(1439), fc.nat(200));
  const time = minute.map((minutes) => new Date(minutes * MINUTE).toISOString().slice(11, 16));
  const range = fc
    .record({ days: fc.subarray(DAYS, { minLength: 1 }), start: time, end: time })
    .filter(({ start, end }) => start !== end);
  const shift = fc.oneof(fc.integer({ min: -2 * DAY, max: DAY }), fc.integer({ min: -3 * HOUR, max: HOUR }));
  const isOfficeHours = ({ start, end }) =>
    start >= "07:00" && start < "12:00" && end >= "03:00" && end < start;
  const someRanges = fc.array(
    range.filter((each) => !isOfficeHours(each)),
    { minLength: 1, maxLength: 3 },
  );

  fc.assert(
    fc.property(changes, someRanges, shift, ([timeZone, change], ranges, sinceChange) => {
      const clock = new Intl.DateTimeFormat("en-GB", {
        timeZone,
        weekday: "short",
        hour: "2-digit",
        minute: "2-digit",
      });
      const isOpen = (at: number): boolean => {
        const shown = clock.format(at);
        const [today, hhmm] = [shown.slice(0, 3), shown.slice(-5)];
        const yesterday = DAYS.at(DAYS.indexOf(today) - 1) ?? "";
        return ranges.some(({ days, start, end }) =>
          start < end
            ? days.includes(today) && start <= hhmm && hhmm < end
            : (days.includes(today) && start <= hhmm) || (days.includes(yesterday) && hhmm < end),
        );
      };
      const now = Date.parse(change) + sinceChange;
      let expected = now;
      while (!isOpen(expected)) expected += MINUTE - (expected % MINUTE);

      const text = ranges
        .map(({ days, start, end }) => `${days.join()} ${start}-${end} ${timeZone}`)
        .join(";");
      expect(opensAt(windowOf(text), now)).toBe(expected);
      expect(windowOf(windowOf(text).text)).toEqual(windowOf(text));
    }),
    { seed: 1, numRuns: 300 },
  );
});

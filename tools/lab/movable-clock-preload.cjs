// Makes a process tell the time by a MovableClock. Node loads it before any bundle, so it is plain JavaScript.
const { readFileSync } = require("node:fs");

const RealDate = Date;

function now() {
  const time = RealDate.now();
  /** @type {{ at: number, by: number }[]} */
  const skips = JSON.parse(readFileSync(process.env.MOVABLE_CLOCK ?? "", "utf8"));
  return skips.reduce((moved, { at, by }) => (at <= time ? moved + by : moved), time);
}

globalThis.Date = new Proxy(RealDate, {
  construct: (target, given, subclass) => Reflect.construct(target, given.length ? given : [now()], subclass),
  get: (target, key) => (key === "now" ? now : Reflect.get(target, key)),
});

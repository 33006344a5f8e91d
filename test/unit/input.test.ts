import fc from "fast-check";
import { expect, test } from "vitest";
import { isExempt } from "../../functions/config-watcher/analyze/annotation-values.ts";
import { ANNOTATION_NAMES } from "../../functions/config-watcher/analyze/annotations.ts";
import { matchesGlob } from "../../functions/config-watcher/analyze/detect/globs.ts";
import { readSettings } from "../../functions/config-watcher/settings.ts";
import { formatDuration } from "../../functions/platform/duration.ts";
import { printable, truncate } from "../../functions/platform/printable.ts";
import { policy } from "../support/builders.ts";

test.each([
  ["paused", "True", true],
  ["dryRun", " no\n", false],
  ["restartStrategy", "Rollout\r\n", "rollout"],
  ["maxUnavailable", "50 %", { value: 50, percent: true }],
  ["minReady", "1m 30s", 90_000],
  ["restartDelay", "1.5s", 1500],
  ["restartDelay", "0", 0],
  ["watchKeys", "a.yaml,\n *.conf,", ["a.yaml", "*.conf"]],
  ["podDeleteSelector", " app = web\n", [{ key: "app", operator: "in", values: ["web"] }]],
])("%s: %j is understood", (name, typed, value) => {
  expect(policy({ [name]: typed })).toMatchObject({ [name]: value, problems: [] });
});

test.each([
  ["paused", "ture", 'Write "true" or "false"'],
  ["maxUnavailable", "1.5", "whole number"],
  ["maxUnavailable", "150%", "up to"],
  ["minReady", "30", 'Write "30s"'],
  ["restartDelay", "-5s", "not a duration"],
  ["restartDelay", "2 days", "not a duration"],
  ["restartDelay", "25h", "over a day"],
  ["watchKeys", "", "names no key"],
  ["ignoreKeys", "a b", "Separate keys by commas"],
  ["podDeleteSelector", '"app=web"', 'Write "app=web"'],
  ["podDeleteSelector", "app=web,", 'Write "app=web"'],
  ["podDeleteSelector", "app: web\ntier: db\n", 'Write "app=web,tier=db"'],
  ["podDeleteSelector", '{"matchLabels":{"app":"web"}}', 'Write "app=web"'],
  ["podDeleteSelector", "!canary,tier notin (db)", "whole namespace"],
  ["podDeleteSelector", `app in (${"a,".repeat(600)}a)`, "longer than 1024"],
  ["poddeleteselector", "app=web", "Did you mean k8spatterns.io/podDeleteSelector?"],
  ["skipRestart", "true", "belongs on a Pod"],
])("%s: %j is refused, with the remedy", (name, typed, remedy) => {
  expect(policy({ [name]: typed })).toMatchObject({
    annotated: true,
    problems: [expect.stringContaining(remedy)],
  });
});

test("the two prefixes may agree, but not differ", () => {
  expect(policy({ paused: "true", "k8spatterns.com/paused": "True" }).problems).toEqual([]);
  expect(policy({ paused: "true", "k8spatterns.com/paused": "false" }).problems).toEqual([
    expect.stringContaining("different values"),
  ]);
});

test("any text in any annotation is understood or refused in printable words", () => {
  fc.assert(
    fc.property(
      fc.constantFrom(...ANNOTATION_NAMES),
      fc.string({
        unit: fc.oneof(
          fc.string({ unit: "binary", maxLength: 1 }),
          fc.constantFrom(..."a=,(!1s%\u001b\n".split("")),
        ),
      }),
      (name, typed) => {
        const { problems, ...values } = policy({ [name]: typed });
        expect(name in values).toBe(problems.length === 0);
        expect(problems.map(printable)).toEqual(problems);
      },
    ),
    { seed: 1, numRuns: 2000 },
  );
});

test.each([
  ["True", true],
  ["ture", true],
  ["false", false],
])("skipRestart: %j exempts a Pod: %s", (typed, exempt) => {
  expect(isExempt({ "k8spatterns.com/skipRestart": typed })).toBe(exempt);
});

test("globs match as the equivalent regular expression does", () => {
  const text = (characters) => fc.string({ unit: fc.constantFrom(...characters), maxLength: 7 });
  fc.assert(
    fc.property(text("ab.*?"), text("ab."), (glob, key) => {
      const pattern = new RegExp(
        `^${glob.replaceAll(".", "\\.").replaceAll("*", ".*").replaceAll("?", ".")}$`,
      );
      expect(matchesGlob(glob, key)).toBe(pattern.test(key));
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test("settings have the documented defaults", () => {
  const settings = readSettings({ WATCH_NAMESPACE: "" }, "shop");
  expect(settings).toMatchObject({
    port: 8080,
    scope: { everywhere: false, named: ["shop"] },
    stateNamespace: "shop",
    restartDelay: 0,
    selfUrl: undefined,
  });
  expect(readSettings({ K_SERVICE: "watcher" }, "shop").selfUrl?.href).toBe("http://watcher.shop.svc/");
});

test.each([
  ["PORT", "http"],
  ["WATCH_NAMESPACE", "shop other"],
  ["WATCH_NAMESPACE", ","],
  ["STATE_NAMESPACE", "Shop"],
  ["SELF_URL", "localhost:8080"],
  ["WATCH_LABELS", "team: shop"],
  ["WATCH_SECRETS", "true"],
  ["LOG_LEVEL", "loud"],
  ["K_CE_OVERRIDES", '{"extensions":{"Team":1}}'],
])("%s=%s is refused in one line that names it", (name, value) => {
  expect(() => readSettings({ [name]: value }, "shop")).toThrow(new RegExp(`^.*${name}.*$`));
});

test("a short key is refused without being shown", () => {
  expect(() => readSettings({ WATCH_SECRETS: "true", FINGERPRINT_KEY: "hunter2" }, "shop")).toThrow(
    /^FINGERPRINT_KEY(?!.*hunter2)/,
  );
});

test("text is cut to its bytes, between characters", () => {
  fc.assert(
    fc.property(fc.string({ unit: "grapheme" }), fc.integer({ min: 3, max: 20 }), (text, bytes) => {
      const cut = truncate(text, bytes);
      expect(Buffer.byteLength(cut)).toBeLessThanOrEqual(bytes);
      expect(Buffer.from(cut).toString()).toBe(cut);
    }),
    { seed: 1 },
  );
});

test("durations show their two largest units", () => {
  expect([0, 450, 59_600, 200_000, 3_605_000, 190_800_000].map(formatDuration)).toEqual([
    "0s",
    "450ms",
    "1m",
    "3m20s",
    "1h",
    "2d5h",
  ]);
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { isExempt } from "../../functions/config-watcher/annotations/values.ts";
import { ANNOTATION_NAMES } from "../../functions/config-watcher/annotations/object.ts";
import { matchesGlob } from "../../functions/platform/glob.ts";
import {
  asksToFollow,
  readWorkloadPolicy,
  WORKLOAD_PARSERS,
} from "../../functions/config-watcher/annotations/workload.ts";
import { readSettings } from "../../functions/config-watcher/settings.ts";
import { formatDuration } from "../../functions/platform/duration.ts";
import { printable, truncate } from "../../functions/platform/printable.ts";
import { prefixed } from "../../tools/lab/tenant.ts";
import { policy } from "../support/builders.ts";

const workloadPolicy = (annotations) => readWorkloadPolicy(prefixed(annotations) as any);

test.each([
  ["paused", "True", true],
  ["dryRun", " no\n", false],
  ["restartStrategy", "Rollout\r\n", "rollout"],
  ["restartStrategy", " Auto", "auto"],
  ["canary", "False\n", false],
  ["maxFailures", "10 %", { value: 10, percent: true }],
  ["restartOnDelete", "yes", true],
  ["restartInterval", "1h 30m", 5_400_000],
  ["maxUnavailable", "50 %", { value: 50, percent: true }],
  ["minReady", "1m 30s", 90_000],
  ["restartDelay", "1.5s", 1500],
  ["restartDelay", "0", 0],
  ["restartInterval", "1d", 86_400_000],
  ["minReady", "5min", 300_000],
  ["minReady", "30sec", 30_000],
  ["minReady", "1 Hour 30\u00a0minutes", 5_400_000],
  ["minReady", "1500us", 2],
  ["paused", '"true"', true],
  ["dryRun", "\u201cfalse\u201d\n", false],
  ["maxUnavailable", "'25%'", { value: 25, percent: true }],
  ["watchKeys", '"a.yaml,*.conf"', ["a.yaml", "*.conf"]],
  ["podDeleteSelector", '"app=web"', [{ key: "app", operator: "in", values: ["web"] }]],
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
  ["restartDelay", "2 days", 'Write "24h" or less'],
  ["restartDelay", "1month", "not a duration"],
  ["restartDelay", "300000", 'Write one like "30s"'],
  ["restartDelay", '"30"', 'Write "30s"'],
  ["paused", '"ture"', ': "ture" is neither'],
  ["restartDelay", "25h", "over a day"],
  ["watchKeys", "", "names no key"],
  ["ignoreKeys", "a b", "Separate keys by commas"],
  ["podDeleteSelector", "tier\u00a0in\u00a0(a,b)", 'Write "tier in (a,b)"'],
  ["podDeleteSelector", "map[app:web]", 'Write "app=web"'],
  ["podDeleteSelector", "map[matchLabels:map[app:web tier:db]]", 'Write "app=web,tier=db"'],
  ["podDeleteSelector", "map[matchExpressions:[map[key:app operator:In values:[web]]]]", "as for kubectl -l"],
  ["podDeleteSelector", "app=web,", 'Write "app=web"'],
  ["podDeleteSelector", "app: web\ntier: db\n", 'Write "app=web,tier=db"'],
  ["podDeleteSelector", '{"matchLabels":{"app":"web"}}', 'Write "app=web"'],
  ["podDeleteSelector", "!canary,tier notin (db)", "whole namespace"],
  ["podDeleteSelector", `app in (${"a,".repeat(600)}a)`, "longer than 1024"],
  ["poddeleteselector", "app=web", "Did you mean k8spatterns.io/podDeleteSelector?"],
  ["skipRestart", "true", "belongs on a Pod"],
  ["restartOrder", "1", "belongs on a workload"],
  ["restartStrategy", "RollingUpdate", "Use one of auto, surge"],
  ["maxFailures", "-1", "whole number"],
  ["maxFailure", "1", "Did you mean k8spatterns.io/maxFailures?"],
])("%s: %j is refused, with the remedy", (name, typed, remedy) => {
  expect(policy({ [name]: typed })).toMatchObject({
    annotated: true,
    problems: [expect.stringContaining(remedy)],
  });
});

test.each([
  ["restartStrategy", "Surge\r\n", { restartStrategy: "surge" }],
  ["restartOrder", " -1\n", { restartOrder: -1 }],
  ["restartOrder", "+010", { restartOrder: 10 }],
  ["k8spatterns.com/restartOnChange", "True", { restartOnChange: true }],
  ["skipRestart", "yes", { skipRestart: true }],
  ["skipRestart", '"false"', { skipRestart: false }],
  ["deployment.reloader.stakater.com/pause-period", "5m", { restartInterval: 300_000 }],
  ["pattern", "Controller", { skipRestart: false }],
])("on a workload, %s: %j is understood", (name, typed, values) => {
  expect(workloadPolicy({ [name]: typed })).toMatchObject({ ...values, problems: [] });
});

test.each([
  ["restartOrder", "1.5", "whole number"],
  ["restartOrder", "first", "whole number"],
  ["restartInterval", "10", 'Write "10s"'],
  ["restartOnChange", "", 'Write "true" or "false"'],
  ["skip-restart", "true", "Did you mean k8spatterns.io/skipRestart?"],
  ["restart_on_change", "true", "Did you mean k8spatterns.io/restartOnChange?"],
  ["maxunavailable", "1", "Did you mean k8spatterns.io/maxUnavailable?"],
])("on a workload, %s: %j is refused, with the remedy", (name, typed, remedy) => {
  expect(workloadPolicy({ [name]: typed }).problems).toEqual([expect.stringContaining(remedy)]);
});

test("restartInterval outranks Reloader's pause-period", () => {
  const both = { restartInterval: "1m", "deployment.reloader.stakater.com/pause-period": "5m" };
  expect(workloadPolicy(both).restartInterval).toBe(60_000);
});

test.each([
  [{ restartOnChange: "true" }, true],
  [{ restartOnChange: "ture" }, true],
  [{ restartOnChnage: "true" }, true],
  [{ restartOnChange: "false" }, false],
  [{ restartOnChange: "false", restartOrder: "first" }, false],
  [{ "example.com/restartOnChange": "true" }, false],
])("%j may be asking for restarts: %s", (annotations, asks) => {
  expect(asksToFollow(prefixed(annotations) as any, "restartOnChange")).toBe(asks);
});

test("the two prefixes may agree, but not differ", () => {
  expect(policy({ paused: "true", "k8spatterns.com/paused": "True" }).problems).toEqual([]);
  expect(policy({ paused: "true", "k8spatterns.com/paused": "false" }).problems).toEqual([
    expect.stringContaining("different values"),
  ]);
});

test.each([
  { on: "an object", names: ANNOTATION_NAMES, read: policy },
  { on: "a workload", names: Object.keys(WORKLOAD_PARSERS), read: workloadPolicy },
])("any text in any annotation on $on is understood or refused in printable words", ({ names, read }) => {
  fc.assert(
    fc.property(
      fc.constantFrom(...names),
      fc.string({
        unit: fc.oneof(
          fc.string({ unit: "binary", maxLength: 1 }),
          fc.constantFrom(..."a=,(!1s%\u001b\n".split("")),
        ),
      }),
      (name, typed) => {
        const { problems, ...values } = read({ [name]: typed });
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
  ["RESTART_STRATEGY", "rolling"],
  ["RESTART_WINDOW", "nights"],
  ["MAX_CONCURRENT_RESTARTS", "0"],
  ["MAX_CONCURRENT_RESTARTS", "10%"],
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

test("a setting may be in quotes too, but a key is taken as it stands", () => {
  const FINGERPRINT_KEY = `"${"k".repeat(32)}"`;
  expect(
    readSettings({ WATCH_SECRETS: '"true"', RESTART_DELAY: "'5min'", FINGERPRINT_KEY }, "shop"),
  ).toMatchObject({
    restartDelay: 300_000,
    fingerprintKey: FINGERPRINT_KEY,
  });
});

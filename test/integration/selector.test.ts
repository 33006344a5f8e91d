import fc from "fast-check";
import { expect } from "vitest";
import { failedWith } from "../../functions/platform/kubernetes/errors.ts";
import { configMaps } from "../../functions/platform/kubernetes/resources.ts";
import { formatSelector, matches, parseSelector } from "../../functions/platform/kubernetes/selector.ts";
import { test } from "../support/shop.ts";

const LABELS = [
  {},
  { a: "" },
  { a: "x" },
  { a: "y", b: "x" },
  { n: "3" },
  { n: "12", a: "in" },
  { in: "x" },
  { "p.io/a": "x", constructor: "x" },
];

const key = fc.constantFrom("a", "b", "n", "in", "notin", "p.io/a", "constructor");
const value = fc.constantFrom("", "x", "y", "in", "3", "007", "12");
const space = fc.constantFrom("", "", " ", "\t", "\n");
const requirement = fc.oneof(
  key,
  fc.tuple(fc.constant("!"), space, key).map((parts) => parts.join("")),
  fc
    .tuple(key, space, fc.constantFrom("=", "==", "!=", ">", "<"), space, value)
    .map((parts) => parts.join("")),
  fc
    .tuple(key, fc.constantFrom(" in", " notin"), space, fc.array(value, { maxLength: 4 }))
    .map(([k, operator, gap, values]) => `${k}${operator}${gap}(${values.join(",")})`),
);
const plausible = fc.array(requirement, { maxLength: 3 }).map((parts) => parts.join(","));
const noise = fc.constantFrom(
  ..."=!(),<>: \"'/-_.&%é".split(""),
  "A".repeat(64),
  "P.io/",
  "9223372036854775808",
  "-1",
  " in ",
);
const damaged = fc
  .tuple(plausible, fc.nat(), noise)
  .map(
    ([text, at, extra]) => text.slice(0, at % (text.length + 1)) + extra + text.slice(at % (text.length + 1)),
  );

test("the parser accepts and matches as the API server does", async ({ open }) => {
  const shop = await open({ start: false });
  await Promise.all(
    LABELS.map((labels, index) =>
      shop.create({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: `n${index}`, labels } }),
    ),
  );
  const ask = (labelSelector) =>
    shop.admin.list(configMaps(shop.namespace), { labelSelector, metadataOnly: true }).then(
      (items) => items.map(({ metadata }) => metadata.name),
      (error) => (failedWith(error, "rejected") && error.status === 400 ? "invalid" : Promise.reject(error)),
    );

  let valid = 0;
  await Promise.all(
    fc.sample(fc.oneof(plausible, damaged), { seed: 7, numRuns: 1500 }).map(async (text) => {
      const result = parseSelector(text);
      const ours = result.ok
        ? LABELS.flatMap((labels, index) => (matches(result.value, labels as any) ? `n${index}` : []))
        : "invalid";
      expect(ours, JSON.stringify(text)).toEqual(await ask(text));
      if (!result.ok) return;
      valid++;
      expect(await ask(formatSelector(result.value)), `${JSON.stringify(text)} as we send it`).toEqual(ours);
    }),
  );
  expect(valid).toBeGreaterThan(500);
  expect(valid).toBeLessThan(1200);
});

import { expect, test } from "vitest";
import { optsIn, otherToolProblems } from "../../functions/config-watcher/analyze/targets/other-tools.ts";
import { REF } from "../support/builders.ts";

const R = "reloader.stakater.com";
const auto = { [`${R}/auto`]: "true" };

test.each([
  { name: "auto takes what is referenced", annotations: auto, asks: true },
  { name: "and nothing else", annotations: auto, references: false, asks: false },
  {
    name: "typed auto takes its own kind",
    annotations: { [`secret.${R}/auto`]: "True" },
    kind: "Secret",
    asks: true,
  },
  { name: "and not the other", annotations: { [`secret.${R}/auto`]: "true" }, asks: false },
  {
    name: "reload needs no reference, and outranks auto: false",
    annotations: { [`configmap.${R}/reload`]: "a, webapp-config", [`${R}/auto`]: "false" },
    references: false,
    asks: true,
  },
  { name: "its patterns are anchored", annotations: { [`configmap.${R}/reload`]: "webapp" }, asks: false },
  {
    name: "and a broken one hides no other",
    annotations: { [`configmap.${R}/reload`]: "(,web.*" },
    asks: true,
  },
  { name: "search needs match", annotations: { [`${R}/search`]: "true" }, asks: false },
  {
    name: "search with match",
    annotations: { [`${R}/search`]: "true" },
    object: { [`${R}/match`]: "true" },
    asks: true,
  },
  { name: "ignore on the object wins", annotations: auto, object: { [`${R}/ignore`]: "true" }, asks: false },
  {
    name: "an exclude list wins",
    annotations: { ...auto, [`secrets.exclude.${R}/reload`]: "x, webapp-config" },
    kind: "Secret",
    asks: false,
  },
  { name: "the template's annotations are a fallback", templateAnnotations: auto, asks: true },
  {
    name: "but only a fallback",
    annotations: { [`${R}/auto`]: "false" },
    templateAnnotations: auto,
    asks: false,
  },
  {
    name: "Wave takes referenced Secrets",
    annotations: { "wave.pusher.com/update-on-config-change": "true" },
    kind: "Secret",
    asks: true,
  },
  {
    name: "configmapcontroller goes by name",
    annotations: { "configmap.fabric8.io/update-on-change": "a,webapp-config" },
    references: false,
    asks: true,
  },
  {
    name: "and knows no Secrets",
    annotations: { "configmap.fabric8.io/update-on-change": "webapp-config" },
    kind: "Secret",
    asks: false,
  },
])(
  "$name",
  ({
    annotations = {},
    templateAnnotations = {},
    references = true,
    kind = "ConfigMap",
    object = {},
    asks,
  }: any) => {
    expect(optsIn({ annotations, templateAnnotations, references }, { ...REF, kind }, object)).toBe(asks);
  },
);

test("unsupported and malformed annotations are named", () => {
  const annotations = {
    ...auto,
    [`deployment.${R}/pause-period`]: "5m",
    [`secret.${R}/reload`]: "ok,(",
    [`${R}/search`]: "yes",
  };
  expect(otherToolProblems(annotations)).toEqual(
    ["not supported", "regular expression", "counts as false"].map((words) => expect.stringContaining(words)),
  );
});

import { expect, test } from "vitest";
import {
  flagsOf,
  forgottenFlags,
  presentChoices,
  releaseOf,
  reuse,
} from "../../tools/cli/install/choices.ts";

const wide = { switches: { "cluster-wide": true } };

test.for([
  {
    name: "nothing given keeps all",
    present: { ...wide, minScale: 1 },
    given: {},
    flags: "--cluster-wide --min-scale 1",
  },
  {
    name: "--no- turns a switch off",
    present: { switches: { surge: true } },
    given: { switches: { surge: false } },
    flags: "",
  },
  {
    name: "--node-image replaces --image",
    present: { image: "a" },
    given: { nodeImage: "b" },
    flags: "--node-image b",
  },
  {
    name: "a selector replaces a list",
    present: { watch: ["a"] },
    given: { namespaceSelector: "b" },
    flags: "--namespace-selector 'b'",
  },
  {
    name: "--cluster-wide replaces a selector",
    present: { namespaceSelector: "b" },
    given: wide,
    flags: "--cluster-wide",
  },
  {
    name: "--cluster-wide again keeps its system namespaces",
    present: { ...wide, watch: ["kube-system"] },
    given: wide,
    flags: "--cluster-wide --watch kube-system",
  },
  {
    name: "settings add up, and no value is shown",
    present: { env: { A: "1" } },
    given: { env: { B: "2" } },
    flags: "--env A=... --env B=...",
  },
])("--reuse: $name", ({ present, given, flags }) => {
  expect(flagsOf(reuse({ switches: {}, ...present }, { switches: {}, ...given })).join(" ")).toBe(flags);
});

test("a flag is forgotten only if the command line says nothing about it", () => {
  const present = { switches: { surge: true, "cluster-wide": true }, image: "a" };
  expect(forgottenFlags(present, { switches: { surge: false }, image: "b" })).toEqual(["--cluster-wide"]);
});

test("the flags of an install that recorded none are read from its objects", () => {
  const values = {
    RESTART_DELAY: "5s",
    NODE_ENV: "production",
    WATCH_NAMESPACE: "*",
    WATCH_SECRETS: "true",
    DRY_RUN: "true",
  };
  const env = Object.entries(values).map(([name, value]) => ({ name, value }));
  const service: any = {
    kind: "Service",
    metadata: {},
    spec: { template: { spec: { containers: [{ image: "a", env }] } } },
  };
  const owned: any = [{ kind: "ClusterRole", name: "config-watcher-secrets:ops" }];
  expect(flagsOf(presentChoices(service, owned, "ops")).join(" ")).toBe(
    "--secrets --cluster-wide --image a --env DRY_RUN=...",
  );
});

test.for([
  { choices: { switches: { standalone: true, broker: true } }, problem: "A Broker needs Knative" },
  { choices: { switches: { standalone: true }, minScale: 0 }, problem: "--min-scale of 1 or more" },
  { choices: { switches: {}, watch: ["a"], namespaceSelector: "b" }, problem: "Give one of them" },
])("install refuses flags that clash: $problem", ({ choices, problem }) => {
  expect(() => releaseOf(choices, "ops")).toThrow(problem);
});

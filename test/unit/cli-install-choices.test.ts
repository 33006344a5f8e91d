import { expect, test } from "vitest";
import { CONTROLLERS, DEFINITIONS } from "../../cli/controllers.ts";
import { flagsOf, forgottenFlags, presentChoices, releaseOf, reuse } from "../../cli/install/choices.ts";
import { envFor, RESERVED } from "../../cli/install/env.ts";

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
    name: "--restart-on-change goes with the rights that it needs",
    present: { switches: { "workload-annotations": true, "restart-on-change": true } },
    given: { switches: { "workload-annotations": false } },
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
  {
    name: "a controller that is turned off takes its settings with it",
    present: {
      switches: { expose: true, "node-reboot": true },
      env: { EXPOSE_DOMAINS: "a", "expose:DRY_RUN": "true", DRAIN_TIMEOUT: "1h", LOG_LEVEL: "warn" },
    },
    given: { switches: { expose: false } },
    flags: "--node-reboot --env DRAIN_TIMEOUT=... --env LOG_LEVEL=...",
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
  { choices: { switches: { "reboot-required": true } }, problem: "needs --node-reboot" },
  { choices: { switches: {}, watch: ["a"], namespaceSelector: "b" }, problem: "Give one of them" },
  { choices: { switches: {}, env: { EXPOSE_DOMAINS: "example.com" } }, problem: "Add --expose" },
  { choices: { switches: {}, env: { "node-reboot:DRY_RUN": "true" } }, problem: "Add --node-reboot" },
  { choices: { switches: {}, env: { "reboot:DRY_RUN": "true" } }, problem: 'no controller "reboot"' },
  { choices: { switches: { expose: true }, env: { "expose:WATCH_NAMESPACE": "*" } }, problem: "Use --watch" },
  {
    choices: { switches: { expose: true }, env: { "expose:DRAIN_TIMEOUT": "1h" } },
    problem: "does not read it",
  },
  {
    choices: { switches: { "node-reboot": true }, env: { DRAIN_TIMEOUT: "0s" } },
    problem: "DRAIN_TIMEOUT is invalid",
  },
])("install refuses flags that clash: $problem", ({ choices, problem }) => {
  expect(() => releaseOf(choices, "ops")).toThrow(problem);
});

test("--env gives a controller what it reads, but for another's selector and address", () => {
  const readBy = (controller) => {
    const asked: string[] = [];
    DEFINITIONS[controller].readSettings(
      new Proxy({}, { get: (_, name: string) => void asked.push(name) }),
      "ops",
    );
    return asked.filter((name) => !RESERVED.has(name));
  };
  const all = Object.fromEntries(CONTROLLERS.flatMap(readBy).map((name) => [name, "set"]));
  for (const controller of CONTROLLERS) {
    const withheld = controller === "config-watcher" ? [] : ["WATCH_LABELS", "SELF_URL"];
    expect(new Set(Object.keys(envFor(controller, all)))).toEqual(
      new Set(readBy(controller).filter((name) => !withheld.includes(name))),
    );
  }
});

test("a setting that names its controller wins there, in either order", () => {
  const entries = [
    ["node-reboot:DRY_RUN", "true"],
    ["DRY_RUN", "false"],
  ];
  for (const env of [entries, entries.toReversed()].map(Object.fromEntries))
    expect(CONTROLLERS.map((name) => envFor(name, env).DRY_RUN)).toEqual(["false", "false", "true"]);
});

test("--restart-on-change brings the rights that it needs, and is read back from the install", () => {
  expect(releaseOf({ switches: { "restart-on-change": true } }, "shop").components).toEqual([
    "restart-on-change",
    "workload-annotations",
  ]);
  const env = [{ name: "RESTART_ON_CHANGE", value: "true" }];
  const runner: any = {
    kind: "Service",
    metadata: {},
    spec: { template: { spec: { containers: [{ env }] } } },
  };
  expect(flagsOf(presentChoices(runner, [], "shop"))).toEqual(["--restart-on-change"]);
});

import { execFile } from "node:child_process";
import { mkdtemp, readdir, readFile, writeFile } from "node:fs/promises";
import path from "node:path";
import { promisify } from "node:util";
import { dump, load, loadAll } from "js-yaml";
import { expect, inject, test } from "vitest";
import { ofKind } from "../../functions/platform/kubernetes/resources.ts";
import { ALL_COMPONENTS } from "../../cli/install/manifests.ts";
import { renderRelease } from "../../cli/install/release.ts";
import { adminClient } from "../../tools/cluster/access.ts";
import { runKubectl } from "../../tools/cluster/kubectl.ts";
import { createScratchNamespace } from "../../tools/cluster/namespace.ts";
import { BUNDLE, startFunction } from "../../tools/lab/function-process.ts";
import { Tenant } from "../../tools/lab/tenant.ts";
import { until } from "../../tools/lab/until.ts";
import { startCli } from "../support/cli.ts";
import { applyKnativeCrds } from "../support/crds.ts";

const access = inject("cluster");
const admin = adminClient(access);
const ROOT = path.resolve(import.meta.dirname, "../..");
const CHART = path.join(ROOT, "charts/config-watcher");
const IMAGE = "--set=image.repository=example.com/config-watcher";
const COMPONENTS = [...ALL_COMPONENTS];
const ADD_ONS = ["expose", "node-reboot"];

async function helm(...args: string[]) {
  const env = { PATH: process.env.PATH, HOME: access.directory, KUBECONFIG: access.kubeconfig };
  return (await promisify(execFile)(process.env.CONFIG_WATCHER_HELM ?? "helm", args, { env })).stdout;
}

const template = async (...args: string[]) =>
  loadAll(await helm("template", "watcher", CHART, IMAGE, ...args)).filter(Boolean) as any[];
const containerOf = (manifest) => manifest.spec?.template?.spec.containers[0];

function byKey(manifests) {
  for (const manifest of manifests) containerOf(manifest)?.env.sort((a, b) => a.name.localeCompare(b.name));
  return Object.fromEntries(manifests.map((each) => [`${each.kind}/${each.metadata.name}`, each]));
}

async function kustomize(components: string[], standalone: boolean, addOns: string[]) {
  const overlay = await mkdtemp(path.join(access.directory, "overlay-"));
  const base = path.relative(overlay, path.join(ROOT, "knative"));
  const selector = {
    op: "add",
    path: "/spec/template/spec/containers/0/env/-",
    value: { name: "WATCH_NAMESPACE_SELECTOR", value: "team=a" },
  };
  const { version } = JSON.parse(await readFile(path.join(ROOT, "package.json"), "utf8"));
  const kustomization = {
    namespace: "shop",
    resources: [base, ...addOns.map((name) => `${base}/${name}`)],
    components: [
      ...components.map((name) => `${base}/components/${name}`),
      ...(standalone ? [`${base}/standalone`] : []),
    ],
    transformers: components.includes("guard") ? [`${base}/components/guard/this-install`] : [],
    images: [{ name: "config-watcher", newName: "example.com/config-watcher", newTag: version }],
    patches: components.includes("namespace-selector")
      ? [
          {
            target: { kind: "Service|Deployment", name: "config-watcher(-expose)?" },
            patch: dump([selector]),
          },
        ]
      : [],
  };
  await writeFile(path.join(overlay, "kustomization.yaml"), dump(kustomization));
  const manifests: any[] = loadAll(await runKubectl(access.kubectl, ["kustomize", overlay]));
  // kustomize does not know that these have no namespace.
  for (const { kind, metadata } of manifests)
    if (kind.startsWith("ValidatingAdmission")) delete metadata.namespace;
  return manifests;
}

function flagsFor(components: string[], standalone: boolean, addOns: string[]) {
  const keys = {
    "workload-annotations": "components.workloadAnnotations",
    "restart-on-change": "components.restartOnChange",
    "reload-exec": "components.reloadExec",
    "reboot-required": "components.rebootRequired",
    "cluster-wide": "watch.clusterWide",
  };
  const flags = COMPONENTS.map((name) =>
    name === "namespace-selector"
      ? `watch.namespaceSelector=${components.includes(name) ? "team=a" : ""}`
      : `${keys[name] ?? `components.${name}`}=${components.includes(name)}`,
  );
  flags.push(
    `expose.enabled=${addOns.includes("expose")}`,
    `nodeReboot.enabled=${addOns.includes("node-reboot")}`,
  );
  return [...flags, `standalone=${standalone}`].map((flag) => `--set=${flag}`);
}

const without = (...names) => COMPONENTS.filter((name) => !names.includes(name));

test.for([
  { standalone: false, components: [], addOns: [] },
  { standalone: false, components: [], addOns: ADD_ONS },
  { standalone: false, components: COMPONENTS, addOns: ADD_ONS },
  { standalone: false, components: ["secrets", "rollout", "broker"], addOns: [] },
  { standalone: false, components: ["surge", "workload-annotations", "cluster-wide"], addOns: ["expose"] },
  { standalone: false, components: ["reload-exec"], addOns: [] },
  { standalone: true, components: ["reload", "jobs"], addOns: [] },
  { standalone: true, components: [], addOns: [] },
  { standalone: true, components: [], addOns: ["node-reboot"] },
  { standalone: true, components: without("broker"), addOns: ADD_ONS },
  { standalone: true, components: without("broker", "cluster-wide", "namespace-selector"), addOns: ADD_ONS },
])(
  "the chart equals knative/ with $components and $addOns, standalone $standalone",
  async ({ components, standalone, addOns }) => {
    const rendered = await template("--namespace=shop", ...flagsFor(components, standalone, addOns));
    expect(byKey(rendered)).toEqual(byKey(await kustomize(components, standalone, addOns)));
  },
);

test("the chart gives each controller the settings and namespaces that install gives it", async () => {
  const shared = {
    DRY_RUN: "true",
    LOG_LEVEL: "warn",
    RESTART_WINDOW: "Sat 02:00-04:00 UTC",
    WATCH_LABELS: "team=a",
    SELF_URL: "http://watcher",
    MAX_CONCURRENT_RESTARTS: "2",
    SHARED_OBJECTS: "ca-bundle,trust-*",
    SHARED_MAX_FAILURES: "1",
    NOTIFY_LEVEL: "warning",
    EXPOSE_DOMAINS: "example.com",
    DRAIN_TIMEOUT: "1h",
    MAX_CONCURRENT_REBOOTS: "3",
    REBOOT_SETTLE: "2m",
  };
  const values = {
    env: shared,
    watch: { namespaces: ["a", "b"] },
    components: { surge: false, rollout: false },
    expose: { enabled: true, env: { DRY_RUN: false } },
    nodeReboot: { enabled: true, env: { WATCH_LABELS: "pool=b" } },
  };
  const flags = Object.entries(values).map(([key, value]) => `--set-json=${key}=${JSON.stringify(value)}`);
  const env = { ...shared, "expose:DRY_RUN": "false", "node-reboot:WATCH_LABELS": "pool=b" };
  const release = { home: "shop", components: ADD_ONS, watch: ["a", "b"], image: "a", env };
  const reach = (manifests) =>
    Object.entries<any>(byKey(manifests))
      .filter(([key]) => /^(Service|ApiServerSource)\//.test(key))
      .map(([key, each]) => [key, containerOf(each)?.env ?? each.spec.namespaceSelector]);
  const installed = reach(await renderRelease(release, access.kubectl));
  expect(installed).toHaveLength(6);
  expect(Object.fromEntries(reach(await template("--namespace=shop", ...flags)))).toEqual(
    Object.fromEntries(installed),
  );
});

/** The rights, settings and sources of an install, whichever tool has named and labelled its objects. */
function substanceOf(manifests) {
  return Object.fromEntries(
    Object.entries<any>(byKey(manifests)).map(([key, each]) => [
      key,
      containerOf(each)?.env ?? each.rules ?? each.subjects ?? each.spec,
    ]),
  );
}

test.for([
  { name: "as the page gives them", flags: [], values: [] },
  {
    name: "for --auto-reload-all",
    flags: ["--no-workload-annotations", "--restart-on-change"],
    values: ["--set=components.workloadAnnotations=false,components.restartOnChange=true"],
  },
])("both ways to switch from Reloader give the same install, $name", async ({ flags, values }) => {
  const page = await readFile(path.join(ROOT, "docs/migration.md"), "utf8");
  const wordsAfter = (start: string) =>
    new RegExp(`^${start} ([^#\n]+)`, "m").exec(page)![1].trim().split(" ");
  const printed = await startCli([
    "install",
    ...wordsAfter("config-watcher install"),
    ...flags,
    "--print",
    "--image=a",
  ]).ended;
  const rendered = await template(
    ...wordsAfter("helm install config-watcher charts/config-watcher"),
    ...values,
  );

  const installed = substanceOf(loadAll(printed.stdout));
  expect(installed, printed.stderr).toHaveProperty(["Role/config-watcher-workload-annotations"]);
  expect(substanceOf(rendered)).toEqual(installed);
});

test.for([true, false])(
  "the values for operations reach every controller, standalone %s",
  async (standalone) => {
    const values = {
      standalone,
      expose: {
        enabled: true,
        env: { OTEL_EXPORTER_PROMETHEUS_PORT: 9100, OTEL_EXPORTER_OTLP_ENDPOINT: "http://a" },
      },
      podMonitor: { enabled: true, labels: { release: "prometheus" }, interval: "30s" },
      podDisruptionBudget: { enabled: true, ...(standalone && { minAvailable: "50%" }) },
      serviceAccount: { annotations: { "example.com/role": "watcher" } },
      podSecurityContext: { runAsUser: 1_000_680_000 },
    };
    const all = byKey(await template(`--set-json=${JSON.stringify(values)}`));
    for (const [name, port, exporters] of [
      ["config-watcher", 9464, "prometheus"],
      ["config-watcher-expose", 9100, "otlp,prometheus"],
    ]) {
      const { metadata, spec } = all[`${standalone ? "Deployment" : "Service"}/${name}`].spec.template;
      // Knative adds this label itself.
      const selector = { matchLabels: { "serving.knative.dev/service": name } };
      if (standalone) expect(metadata.labels).toMatchObject(selector.matchLabels);
      else expect(metadata.annotations["autoscaling.knative.dev/min-scale"]).toBe("1");
      expect(spec.securityContext).toEqual(values.podSecurityContext);
      expect(spec.containers[0].env).toContainEqual({ name: "OTEL_METRICS_EXPORTER", value: exporters });
      expect(all[`ServiceAccount/${name}`].metadata.annotations).toEqual(values.serviceAccount.annotations);
      expect(all[`PodDisruptionBudget/${name}`].spec).toEqual({
        selector,
        ...(standalone ? { minAvailable: "50%" } : { maxUnavailable: 1 }),
      });
      const endpoint = {
        port: standalone ? "http" : "user-port",
        interval: "30s",
        relabelings: [{ replacement: `\${1}:${port}` }],
      };
      expect(all[`PodMonitor/${name}`]).toMatchObject({
        metadata: { labels: values.podMonitor.labels },
        spec: { selector, podMetricsEndpoints: [endpoint] },
      });
    }
  },
);

test("the reboot agent takes another image and command, or is left out", async () => {
  const agentWith = async (set) =>
    (await template("--set=nodeReboot.enabled=true", `--set=${set}`)).find(
      ({ kind }) => kind === "DaemonSet",
    );
  expect(
    containerOf(await agentWith("nodeReboot.agent.image=example.com/sh:1,nodeReboot.agent.args={echo,now}")),
  ).toMatchObject({
    image: "example.com/sh:1",
    args: ["echo", "now"],
  });
  expect(await agentWith("nodeReboot.agent.enabled=false")).toBeUndefined();
});

test("the chart passes lint, has every component, and turns on surge and rollout", async () => {
  for (const mode of [true, false])
    await helm(
      "lint",
      "--strict",
      CHART,
      IMAGE,
      `--set=standalone=${mode},expose.enabled=true,nodeReboot.enabled=true`,
    );
  expect((await readdir(path.join(ROOT, "knative/components"))).toSorted()).toEqual(COMPONENTS.toSorted());
  const { components }: any = load(await readFile(path.join(CHART, "values.yaml"), "utf8"));
  expect(Object.keys(components).filter((name) => components[name])).toEqual(["surge", "rollout"]);
});

test.for([
  { set: "image.repository=", says: "Name the image" },
  { set: "components.serge=true", says: "serge" },
  { set: "watch.namespaces={Shop}", says: "namespaces" },
  { set: "watch.namespaceSelector=team=a", says: "Set watch.clusterWide=true" },
  { set: "watch.clusterWide=true,watch.namespaces={shop}", says: "Choose one" },
  { set: "standalone=true,components.broker=true", says: "needs Knative" },
  { set: "env.WATCH_SECRETS=true", says: "Set components.secrets instead" },
  { set: "env.RESTART_ON_CHANGE=true", says: "Set components.restartOnChange instead" },
  { set: "podMonitor.enabled=true,env.OTEL_METRICS_EXPORTER=otlp", says: "Add prometheus" },
  { set: "podDisruptionBudget.minAvailable=1,podDisruptionBudget.maxUnavailable=1", says: "Choose one" },
  { set: "env.RELOAD_EXEC=true", says: "Set components.reloadExec instead" },
  { set: "expose.env.WATCH_NAMESPACE=a", says: "Set watch.namespaces or watch.clusterWide instead" },
  { set: "env.EXPOSE_DOMAINS=example.com", says: "Set expose.enabled=true" },
  { set: "components.rebootRequired=true", says: "Set nodeReboot.enabled=true" },
  { set: "nodeReboot.enable=true", says: "enable" },
])("$set is refused", async ({ set, says }) => {
  await expect(template(`--set=${set}`)).rejects.toMatchObject({ stderr: expect.stringContaining(says) });
});

test("settings stay text, and replace the chart's own", async () => {
  const env = { RESTART_DELAY: "a: {{ b }}\n#", DRY_RUN: false, MAX_CONCURRENT_RESTARTS: 5 };
  const service = byKey(await template("--namespace=123", `--set-json=env=${JSON.stringify(env)}`))[
    "Service/config-watcher"
  ];
  expect(service.metadata.namespace).toBe("123");
  expect(containerOf(service).env.filter(({ name }) => name in env)).toEqual([
    { name: "DRY_RUN", value: "false" },
    { name: "MAX_CONCURRENT_RESTARTS", value: "5" },
    { name: "RESTART_DELAY", value: env.RESTART_DELAY },
  ]);
});

test("a release is installed, upgraded to standalone, restarts Pods elsewhere, and is removed", async ({
  onTestFinished,
}) => {
  await applyKnativeCrds();
  const [home, watched] = await Promise.all(
    ["helm", "shop"].map((stem) => createScratchNamespace(admin, stem)),
  );
  const shop = new Tenant(access, admin, watched);
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await admin.patch(ofKind("v1", "Namespace")(undefined, home), { metadata: { labels } });
  const release = (verb, ...args) =>
    helm(
      verb,
      "watcher",
      CHART,
      `--namespace=${home}`,
      IMAGE,
      `--set=watch.namespaces={${watched}}`,
      ...args,
    );
  const service = ofKind("serving.knative.dev/v1", "Service")(home, "config-watcher");
  const deployment = ofKind<any>("apps/v1", "Deployment")(home, "config-watcher");

  await release("install", "--set=components.broker=true,expose.enabled=true");
  expect(await admin.get(service)).toBeDefined();
  await release(
    "upgrade",
    "--set=standalone=true,components.guard=true,env.RESTART_DELAY=0s,env.SHARED_OBJECTS=webapp-*",
    "--set=components.restartOnChange=true,podDisruptionBudget.enabled=true,podSecurityContext.fsGroup=65532",
  );
  expect(await admin.get(service)).toBeUndefined();
  await until(
    "Pod Security to admit the Pod",
    async () => (await admin.get(deployment)).status?.replicas === 1,
  );

  // The local nodes run no containers, so the bundle runs here with the Pod's account, arguments and settings.
  const { env, args } = containerOf(await admin.get(deployment));
  const settings = Object.fromEntries(env.map(({ name, value }) => [name, value]));
  const KUBECONFIG = await new Tenant(access, admin, home).kubeconfig();
  // With no annotation, only restartOnChange makes it watched.
  await shop.createConfig({ podDeleteSelector: null });
  await shop.createApp({ replicas: 2 });
  const fn = await startFunction({ ...settings, KUBECONFIG }, [process.execPath, BUNDLE, ...args]);
  onTestFinished(() => void fn.kill());
  await until("the first sweep", () => fn.output().includes("Swept."));
  await shop.edit("two");
  const [completed] = await until("the restart", async () => {
    const events = await shop.events("RestartCompleted");
    return events.length > 0 && events;
  });
  expect([await shop.messages(), completed.note]).toEqual([
    ["two", "two"],
    expect.stringContaining("2 Pods"),
  ]);

  await helm("uninstall", "watcher", `--namespace=${home}`);
  expect(await admin.list(ofKind("rbac.authorization.k8s.io/v1", "Role")(watched))).toEqual([]);
}, 120_000);

import { brotliDecompressSync } from "node:zlib";
import { beforeAll, expect, inject, onTestFinished, test } from "vitest";
import { leases, ofKind } from "../../functions/platform/kubernetes/resources.ts";
import { adminClient } from "../../tools/cluster/access.ts";
import { createScratchNamespace } from "../../tools/cluster/namespace.ts";
import { BUNDLE, startFunction } from "../../tools/lab/function-process.ts";
import { Tenant } from "../../tools/lab/tenant.ts";
import { until } from "../../tools/lab/until.ts";
import { runInstalled } from "../support/bundle.ts";
import { CLI, cliOf, startCli } from "../support/cli.ts";
import { namespaceAdmin } from "../support/namespace-admin.ts";
import { addIdleInstalls } from "../support/other-installs.ts";
import { startFramework } from "../support/programs.ts";

const access = inject("cluster");
const admin = adminClient(access);

/** A setting that only this controller reads, with a value that it refuses. */
const MARKS = {
  "config-watcher": ["RESTART_DELAY", "soon"],
  expose: ["EXPOSE_GATEWAY", "public"],
  "node-reboot": ["MAX_CONCURRENT_REBOOTS", "0"],
};

beforeAll(addIdleInstalls);

test("expose and node-reboot add objects of their own, and each bundle holds one controller", async () => {
  const print = async (...flags: string[]): Promise<any[]> =>
    JSON.parse((await startCli(["install", "--print", "-n", "ops", "-o", "json", ...flags]).ended).stdout)
      .items;
  const [plain, all] = await Promise.all([print(), print("--expose", "--node-reboot")]);
  const appOf = ({ metadata }) => metadata.labels["app.kubernetes.io/name"];
  expect(all.filter((each) => appOf(each) === "config-watcher")).toEqual(plain);

  const held = all
    .filter(({ kind }) => kind === "ConfigMap")
    .map((bundle) => {
      const packed = Buffer.from(bundle.binaryData["bundle.br"], "base64");
      expect(packed.length).toBeLessThan(1024 * 1024);
      const code = brotliDecompressSync(packed).toString();
      return [appOf(bundle), Object.keys(MARKS).filter((name) => code.includes(MARKS[name][0]))];
    });
  expect(Object.fromEntries(held)).toEqual({
    "config-watcher": ["config-watcher"],
    "config-watcher-expose": ["expose"],
    "config-watcher-node-reboot": ["node-reboot"],
  });
});

test.for([
  { controller: "expose", line: [BUNDLE, "--controller", "expose"] },
  { controller: "node-reboot", line: [BUNDLE, "--controller=node-reboot"] },
  { controller: "expose", line: [CLI, "serve", "--controller", "expose"] },
  { controller: "node-reboot", line: [CLI, "serve", "--controller", "node-reboot"] },
  { controller: "expose", line: ["dist/dev.js", "--target", "expose"] },
  { controller: "node-reboot", line: ["dist/dev.js", "--target", "nodeReboot"] },
])("$line.1 $line.2 runs $controller", async ({ controller, line }) => {
  const settings = { ...Object.fromEntries(Object.values(MARKS)), KUBECONFIG: access.kubeconfig };
  await expect(startFunction(settings, [process.execPath, ...line])).rejects.toThrow(
    `${MARKS[controller][0]} is invalid`,
  );
});

test.for([
  { flags: ["--controller", "reboot"], says: "Use one of config-watcher, expose, node-reboot." },
  { flags: ["--controler=expose"], says: "--controler" },
  { flags: ["expose"], says: "'expose'" },
])("the server does not take $flags for config-watcher", async ({ flags, says }) => {
  await expect(
    startFunction({ KUBECONFIG: access.kubeconfig }, [process.execPath, BUNDLE, ...flags]),
  ).rejects.toThrow(says);
});

test.for(["expose", "nodeReboot"])("the target %s listens on loopback by itself", async (target) => {
  const shop = { settings: { KUBECONFIG: access.kubeconfig }, cleanups: [] as (() => void)[] };
  onTestFinished(() => shop.cleanups.forEach((cleanup) => cleanup()));
  const { url, output } = await startFramework(shop, {}, target);
  expect(output()).toContain(`Serving function ${target} on 127.0.0.1`);
  expect((await fetch(`${url}/readyz`)).status).toBe(200);
});

test("serve --controller --standalone sweeps by itself, and stops on SIGTERM", async () => {
  const namespace = await createScratchNamespace(admin, "add-ons");
  const line = [process.execPath, CLI, "serve", "--controller", "expose", "--standalone", "-n", namespace];
  const running = await startFunction({ KUBECONFIG: access.kubeconfig }, line);
  onTestFinished(() => void running.kill());
  await until("the first sweep", () => running.output().includes("Swept."));
  expect(running.output()).toContain(`"namespaces":["${namespace}"]`);
  expect(await running.stop()).toBe(0);
});

test("a namespace's admin installs expose, which runs from its bundle, and removes it", async () => {
  const home = new Tenant(access, admin, await createScratchNamespace(admin, "add-ons"));
  const { namespace } = home;
  const env = await namespaceAdmin(home);
  const cli = cliOf(home);
  onTestFinished(async () => {
    await cli.run("uninstall");
  });
  expect(await cli.run("install --standalone --node-reboot", { env })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Nothing was written.*patch nodes/),
  });
  expect(
    await cli.run("install --standalone --expose --env EXPOSE_DOMAINS=example.com", { env }),
  ).toMatchObject({
    code: 0,
    stderr: "",
  });
  const [watcher] = await Promise.all(
    ["config-watcher", "config-watcher-expose"].map((name) => runInstalled(home, name)),
  );
  await until("config-watcher to sweep by itself", () => watcher.output().includes("Swept."));
  for (const [name, exposePort] of [
    ["web", "80"],
    ["typo", "81"],
  ]) {
    const annotations = { "k8spatterns.io/expose": "true", "k8spatterns.io/exposePort": exposePort };
    const spec = { clusterIP: "None", ports: [{ port: 80 }] };
    await home.create({ apiVersion: "v1", kind: "Service", metadata: { name, annotations }, spec });
  }
  const ingress = ofKind<any>("networking.k8s.io/v1", "Ingress")(namespace, "web");
  expect((await until("the Ingress", () => admin.get(ingress))).spec.rules).toMatchObject([
    { host: `web.${namespace}.example.com` },
  ]);

  const { checks } = await cli.json("doctor", { env });
  expect(checks.filter(({ check }) => check === "expose").slice(1)).toMatchObject([
    { result: "ok", message: expect.stringContaining("granted") },
    { result: "failed", message: `service/typo in ${namespace} has an invalid annotation.` },
  ]);

  expect(await cli.run("install --reuse --no-expose --yes", { env })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(
      /configmap\/config-watcher-expose-bundle-\w+ pruned[^]*routes that expose made stay/,
    ),
  });
  const left = await admin.list(leases(namespace));
  expect(left.map(({ metadata }) => metadata.name)).toEqual(["config-watcher-install"]);
  expect(await admin.get(ingress)).toBeDefined();
});

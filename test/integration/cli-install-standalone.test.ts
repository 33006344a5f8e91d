import { beforeAll, expect, inject, onTestFinished, test } from "vitest";
import { namespaces } from "../../functions/platform/kubernetes/namespaces.ts";
import { leases, ofKind } from "../../functions/platform/kubernetes/resources.ts";
import { adminClient } from "../../tools/cluster/access.ts";
import { createScratchNamespace } from "../../tools/cluster/namespace.ts";
import { Tenant } from "../../tools/lab/tenant.ts";
import { cliOf } from "../support/cli.ts";
import { namespaceAdmin } from "../support/namespace-admin.ts";
import { addIdleInstalls } from "../support/other-installs.ts";

const access = inject("cluster");
const admin = adminClient(access);
const tenant = async () => new Tenant(access, admin, await createScratchNamespace(admin, "standalone"));
const deployments = ofKind<any>("apps/v1", "Deployment");
const roles = ofKind<any>("rbac.authorization.k8s.io/v1", "Role");
const madeBy = (home, address) =>
  admin.list(address, { labelSelector: `k8spatterns.io/install=${home.namespace}` });

beforeAll(addIdleInstalls);

test("every command finds a standalone install from a namespace that it watches", async () => {
  const [home, shop] = [await tenant(), await tenant()];
  await shop.createConfig();
  const [cli, inShop] = [cliOf(home), cliOf(shop)];
  const flags = ["--rollout", "--standalone", `--watch ${shop.namespace}`, "--min-scale 2"];
  expect(await cli.run(`install ${flags.join(" ")}`)).toMatchObject({ code: 0, stderr: "" });
  const { spec } = (await admin.get(deployments(home.namespace, "config-watcher")))!;
  expect([spec.replicas, spec.template.spec.containers[0].args.at(-1)]).toEqual([2, "--standalone"]);

  const { namespace, checks } = await inShop.json("doctor");
  expect(namespace).toBe(home.namespace);
  expect(checks.map(({ check }) => check)).toEqual([
    "service",
    "annotations",
    "permissions",
    "sweep",
    "pause",
  ]);
  expect(checks.slice(1).filter(({ result }) => result !== "ok")).toEqual([]);
  expect((await inShop.json("status")).items).toMatchObject([{ name: "webapp-config" }]);
  for (const line of ["plan webapp-config", "adopt --all", "cancel webapp-config", "pause"])
    expect({ line, ...(await inShop.run(line)) }).toMatchObject({ line, stderr: "" });
  expect((await home.state.readInstall()).pausedAt).toBeDefined();
  expect(await admin.list(leases(shop.namespace))).toEqual([]);

  expect(await cli.json("install --reuse --dry-run")).toMatchObject({ flags, prune: [] });
  expect(await cli.run("install --standalone --dry-run")).toMatchObject({
    stdout: expect.stringContaining(
      `role/config-watcher:${home.namespace} in ${shop.namespace} would be pruned`,
    ),
    stderr: expect.stringContaining(`has --rollout --watch ${shop.namespace} --min-scale 2, which`),
  });
  expect(await madeBy(home, roles(shop.namespace))).toHaveLength(2);

  await cli.run("uninstall");
  expect([...(await madeBy(home, deployments())), ...(await madeBy(home, roles()))]).toEqual([]);
});

test("a namespace selector decides what the first sweep records, and which install a command finds", async () => {
  const [home, shop, other] = [await tenant(), await tenant(), await tenant()];
  await admin.patch(namespaces(undefined, shop.namespace), {
    metadata: { labels: { watcher: home.namespace } },
  });
  await Promise.all([shop.createConfig(), other.createConfig()]);
  const cli = cliOf(home);
  onTestFinished(async () => {
    await cli.run("uninstall");
  });
  expect(await cli.run(`install --standalone --namespace-selector watcher=${home.namespace}`)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("1 object watched, 1 newly recorded"),
  });
  expect(await cliOf(shop).json("doctor")).toMatchObject({
    namespace: home.namespace,
    checks: expect.arrayContaining([expect.objectContaining({ check: "permissions", result: "ok" })]),
  });
  expect((await cliOf(other).run(`status --state-namespace ${home.namespace}`)).stderr).toContain(
    "Label it to match",
  );
});

test("a namespace's admin can install standalone, but not grant a right that they lack", async () => {
  const home = await tenant();
  const env = await namespaceAdmin(home);
  const cli = cliOf(home);
  expect(await cli.run("install --standalone --namespace-selector team=none", { env })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(
      /Nothing was written.*create clusterroles.*grant only rights that you hold.*watch namespaces/,
    ),
  });
  expect(await madeBy(home, roles())).toEqual([]);
  expect(await cli.run("install --standalone", { env })).toMatchObject({ code: 0, stderr: "" });
  expect(await cli.json("doctor", { env })).toMatchObject({
    checks: expect.arrayContaining([expect.objectContaining({ check: "permissions", result: "ok" })]),
  });
  expect(await cli.run("uninstall", { env })).toMatchObject({ code: 0, stderr: "" });
});

test("install and uninstall leave alone what Helm made, and a Deployment that only shares the name", async () => {
  const home = await tenant();
  const cli = cliOf(home);
  const address = deployments(home.namespace, "config-watcher");
  await cli.run("install --standalone --image example.com/watcher:1");
  const labels = { "k8spatterns.io/install": null, "app.kubernetes.io/managed-by": "Helm" };
  await admin.patch(address, { metadata: { labels, annotations: { "meta.helm.sh/release-name": "ops" } } });
  expect(await cli.run("uninstall")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("helm uninstall ops"),
  });
  expect((await cli.run("install --standalone")).stderr).toContain("helm upgrade ops");

  await admin.patch(address, { metadata: { labels: null, annotations: null } });
  expect((await cli.run("install --standalone")).stderr).toContain("another Deployment named config-watcher");
  await admin.delete(address);
});

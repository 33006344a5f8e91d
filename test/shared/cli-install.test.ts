import { beforeAll, expect, inject, test } from "vitest";
import { configMaps, leases, ofKind, secrets } from "../../functions/platform/kubernetes/resources.ts";
import { knative } from "../../tools/cli/install/knative.ts";
import { accountToken, adminClient, writeKubeconfig } from "../../tools/cluster/access.ts";
import { runKubectl } from "../../tools/cluster/kubectl.ts";
import { createScratchNamespace } from "../../tools/cluster/namespace.ts";
import { Tenant } from "../../tools/lab/tenant.ts";
import { cliOf } from "../support/cli.ts";
import { applyKnativeCrds } from "../support/crds.ts";

const access = inject("cluster");
const admin = adminClient(access);
const kubectl = (...args: string[]) =>
  runKubectl(access.kubectl, [
    `--kubeconfig=${access.kubeconfig}`,
    `--cache-dir=${access.directory}/cache`,
    ...args,
  ]);
const tenant = async () => new Tenant(access, admin, await createScratchNamespace(admin, "install"));
const rbac = (kind) => ofKind("rbac.authorization.k8s.io/v1", kind);
const madeBy = async (home, address) =>
  (await admin.list(address, { labelSelector: `k8spatterns.io/install=${home.namespace}` })).map(
    ({ metadata }) => metadata.name,
  );

/** Only the CRDs are here, so this does the part of Knative's controllers. */
async function markReady({ namespace }, kind, name = "config-watcher") {
  const address = knative(kind)(namespace, name);
  const observedGeneration = (await admin.get(address))!.metadata.generation;
  const status = { observedGeneration, conditions: [{ type: "Ready", status: "True" }] };
  await admin.patch({ ...address, subresource: "status" }, { status });
}

beforeAll(applyKnativeCrds, 120_000);

test("an install for other namespaces is found from them, upgraded and removed", async () => {
  const [home, shop, billing] = [await tenant(), await tenant(), await tenant()];
  const ref = { kind: "ConfigMap", namespace: shop.namespace, name: "webapp-config" } as const;
  await shop.createConfig();
  await shop.createApp({ replicas: 1 });
  const cli = cliOf(home);
  const readKey = async () =>
    (await admin.get(secrets(home.namespace, "config-watcher-fingerprint-key")))?.data?.key;

  const first = await cli.run(
    `install --secrets --broker --rollout --watch ${shop.namespace},${billing.namespace}`,
  );
  expect(first).toMatchObject({
    code: 0,
    stderr: "",
    stdout: expect.stringContaining("1 object watched, 1 newly recorded"),
  });
  const key = await readKey();
  expect(first.stdout).not.toContain(Buffer.from(key!, "base64").toString());
  expect(await admin.get(knative("ApiServerSource")(home.namespace, "config-watcher-secrets"))).toMatchObject(
    {
      spec: { namespaceSelector: { matchExpressions: [{ values: [shop.namespace, billing.namespace] }] } },
    },
  );

  const problems = async () =>
    (await cliOf(shop).json("doctor")).checks.filter(({ result }) => result === "failed");
  expect((await problems()).map(({ check }) => check)).toEqual(["service", ...Array(5).fill("sources")]);
  for (const kind of ["Service", "ApiServerSource", "PingSource", "Broker", "Trigger"])
    await markReady(home, kind);
  await markReady(home, "ApiServerSource", "config-watcher-secrets");
  expect(await problems()).toEqual([]);
  expect((await cliOf(shop).json("plan webapp-config")).items[0].notices).toMatchObject([
    { reason: "RestartDelayed" },
  ]);

  await shop.edit("two");
  const recorded = (await home.state.readRecord(ref)).text;
  expect((await cli.run(`install --secrets --watch ${shop.namespace}`)).stdout).toContain(
    "broker/config-watcher pruned",
  );
  expect(await readKey()).toBe(key);
  expect(await madeBy(home, rbac("Role")(billing.namespace))).toEqual([]);
  expect((await home.state.readRecord(ref)).text).toBe(recorded);
  expect((await cliOf(shop).json("status")).items).toMatchObject([{ state: "pending" }]);

  const restart = {
    changes: [{ id: "1" }],
    state: "stalled",
    firstEditAt: 1,
    lastEditAt: 1,
    progressAt: 1,
    total: 4,
    remaining: 3,
    workloads: [],
    blockers: [],
    reported: [],
  };
  await home.state.writeRecord(await home.state.readRecord(ref), { ...JSON.parse(recorded!), restart });
  expect((await cli.run("uninstall")).stdout).toMatch(
    /unfinished[^]*configmap\/webapp-config +stalled +3\/4/,
  );
  expect(await admin.list(leases(home.namespace))).toEqual([]);
  for (const address of [
    rbac("Role")(),
    rbac("RoleBinding")(),
    configMaps(),
    secrets(),
    knative("Service")(),
    knative("ApiServerSource")(),
  ])
    expect(await madeBy(home, address)).toEqual([]);
  expect(await shop.messages()).toEqual(["one"]);
});

test("a cluster-wide install has its rights, and loses them when it is narrowed", async () => {
  const home = await tenant();
  const cli = cliOf(home);
  // The label keeps its sweep off other tests' objects.
  expect(
    (await cli.run("install --cluster-wide --workload-annotations --env WATCH_LABELS=team=none")).code,
  ).toBe(0);
  expect((await cli.json("doctor")).checks).toContainEqual(
    expect.objectContaining({ check: "permissions", result: "ok" }),
  );
  expect(await madeBy(home, rbac("ClusterRoleBinding")())).toHaveLength(3);

  await cli.run("install --image example.com/watcher:1");
  expect(await madeBy(home, rbac("ClusterRoleBinding")())).toEqual([]);
  expect(
    (await admin.get(knative("ApiServerSource")(home.namespace, "config-watcher")))?.spec,
  ).not.toHaveProperty("namespaceSelector");
  // The earlier revision serves until the new one is Ready, and needs its bundle until then.
  expect(await madeBy(home, configMaps())).toHaveLength(1);
  await markReady(home, "Service");
  await cli.run("install --image example.com/watcher:1");
  expect(await madeBy(home, configMaps())).toEqual([]);
  await cli.run("uninstall");
});

test("the administrator of one namespace can install and uninstall there", async () => {
  const home = await tenant();
  await kubectl("create", "serviceaccount", "owner", `--namespace=${home.namespace}`);
  await kubectl(
    "create",
    "rolebinding",
    "owner",
    "--clusterrole=cluster-admin",
    `--serviceaccount=${home.namespace}:owner`,
    `--namespace=${home.namespace}`,
  );
  const token = await accountToken(access, home.namespace, "owner");
  const env = { KUBECONFIG: writeKubeconfig(access, { token, namespace: home.namespace }) };

  expect((await cliOf(home).run("install --surge --guard", { env })).stderr).toContain(
    "cluster administrator",
  );
  expect(await madeBy(home, rbac("Role")())).toEqual([]);
  expect(await cliOf(home).run("install --surge", { env })).toMatchObject({ code: 0, stderr: "" });
  expect(await cliOf(home).run("uninstall", { env })).toMatchObject({ code: 0, stderr: "" });
  expect(await madeBy(home, rbac("Role")())).toEqual([]);
});

test("uninstall leaves an install that kustomize made, and install needs its namespaces", async () => {
  const home = await tenant();
  expect((await cliOf(home).run("install --watch no-such-namespace")).stderr).toContain(
    "kubectl create namespace no-such-namespace",
  );
  expect(await madeBy(home, rbac("Role")())).toEqual([]);

  await kubectl("apply", "--kustomize=knative", `--namespace=${home.namespace}`);
  expect(await cliOf(home).run("uninstall")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("kubectl delete -k"),
  });
});

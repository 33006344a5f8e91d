import { mkdtemp, writeFile } from "node:fs/promises";
import path from "node:path";
import { beforeAll, expect, inject, test } from "vitest";
import { ADD_ONS } from "../../cli/controllers.ts";
import { adminClient } from "../../tools/cluster/access.ts";
import { runKubectl } from "../../tools/cluster/kubectl.ts";
import { COMPONENTS, renderManifests } from "../../tools/cluster/manifests.ts";
import { createScratchNamespace } from "../../tools/cluster/namespace.ts";
import { applyKnativeCrds } from "../support/crds.ts";

const access = inject("cluster");
const admin = adminClient(access);
const kubectl = (args: string[], input?: string) =>
  runKubectl(
    access.kubectl,
    [`--kubeconfig=${access.kubeconfig}`, `--cache-dir=${access.directory}/cache`, ...args],
    input,
  );
const applyStrictly = (items: object[]) =>
  kubectl(
    ["apply", "--server-side", "--validate=strict", "--dry-run=server", "--output=name", "--filename=-"],
    JSON.stringify({ apiVersion: "v1", kind: "List", items }),
  );

beforeAll(applyKnativeCrds, 120_000);

test.for(
  [[], ...COMPONENTS.map((name) => [name]), [...COMPONENTS], [...COMPONENTS, ...ADD_ONS]].map(
    (components) => ({ components }),
  ),
)("stock Knative takes the manifests with $components", async ({ components }) => {
  const namespace = await createScratchNamespace(admin, "manifests");
  const manifests = await renderManifests(access.kubectl, { namespace, components });
  expect((await applyStrictly(manifests)).trim().split("\n")).toHaveLength(manifests.length);

  // The CRD lets these through, but Knative's webhook refuses them without a feature flag.
  const pods = manifests.flatMap(({ kind, spec }) => (kind === "Service" ? spec!.template!.spec! : []));
  expect(new Set(pods.flatMap(Object.keys))).toEqual(
    new Set(["containerConcurrency", "containers", "serviceAccountName"]),
  );
  expect(JSON.stringify(pods)).not.toMatch(/fieldRef/i);
});

test("a misspelt field is refused, so the check above is strict", async () => {
  const manifests: any[] = await renderManifests(access.kubectl, { namespace: "default" });
  manifests.find(({ kind }) => kind === "Service").spec.template.spec.containerConcurency = 0;
  await expect(applyStrictly(manifests)).rejects.toThrow("containerConcurency");
});

test("kubectl apply -k binds the accounts in whichever namespace -n names", async () => {
  const namespace = await createScratchNamespace(admin, "manifests");
  await kubectl(["apply", "--kustomize=knative", "--validate=strict", `--namespace=${namespace}`]);
  const canEvict = (home: string) =>
    kubectl([
      "auth",
      "can-i",
      "create",
      "pods",
      "--subresource=eviction",
      `--namespace=${namespace}`,
      `--as=system:serviceaccount:${home}:config-watcher`,
    ]);
  await expect.poll(() => canEvict(namespace), { timeout: 30_000 }).toBe("yes\n");
  await expect(canEvict("default")).rejects.toMatchObject({ cause: { code: 1 } });
});

test("kubectl apply -k gives each install a guard of its own, for its own account", async () => {
  const policies = [];
  for (const namespace of [
    await createScratchNamespace(admin, "manifests"),
    await createScratchNamespace(admin, "manifests"),
  ]) {
    const overlay = await mkdtemp(path.join(access.directory, "overlay-"));
    const base = path.relative(overlay, "knative");
    const kustomization = {
      namespace,
      resources: [base],
      components: [`${base}/components/guard`],
      transformers: [`${base}/components/guard/this-install`],
    };
    await writeFile(path.join(overlay, "kustomization.yaml"), JSON.stringify(kustomization));
    await kubectl(["apply", `--kustomize=${overlay}`]);
    policies.push({ namespace, name: `config-watcher-guard.${namespace}` });
  }
  for (const { namespace, name } of policies) {
    expect(
      await kubectl(["get", "validatingadmissionpolicy", name, "--output=jsonpath={.spec.matchConditions}"]),
    ).toContain(`^system:serviceaccount:${namespace}:config-watcher$`);
    expect(
      await kubectl([
        "get",
        "validatingadmissionpolicybinding",
        name,
        "--output=jsonpath={.spec.policyName}",
      ]),
    ).toBe(name);
  }
});

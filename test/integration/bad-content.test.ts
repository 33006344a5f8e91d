import { expect } from "vitest";
import { podTemplate } from "../../tools/lab/workloads.ts";
import { test } from "../support/shop.ts";

const UNTOUCHED = { content: ["one"], replaced: 0, fewestReady: 1 };

const [app] = podTemplate({}).spec.containers;
const sidecar = { name: "sidecar", image: "sidecar:1", env: app.env };

for (const { sort, podSpec } of [
  { sort: "plain", podSpec: { containers: [app, sidecar] } },
  { sort: "native", podSpec: { initContainers: [{ ...sidecar, restartPolicy: "Always" }] } },
]) {
  test(`the old Pod stays when a ${sort} sidecar with no probe exits soon after its start`, async ({
    open,
  }) => {
    const shop = await open({ components: ["surge"] });
    await shop.webapp({}, { replicas: 1, podSpec });

    await shop.change("crash-sidecar-later");
    await shop.podShowing("CrashLoopBackOff");

    expect(await shop.outcome()).toEqual(UNTOUCHED);
    await shop.event("ReplacementFailing");
    expect(await shop.reasons()).not.toContain("RestartCompleted");
  });
}

test("plan foresees that a renamed key is one that the Pods require", async ({ open }) => {
  const shop = await open();
  await shop.webapp({}, { replicas: 1 });
  const metadata = {
    name: "webapp-config",
    annotations: { "k8spatterns.io/podDeleteSelector": "app=webapp" },
  };
  // A patch that removes a key, as kubectl apply would send it.
  const renamed = { apiVersion: "v1", kind: "ConfigMap", metadata, data: { message: null, greeting: "one" } };

  const { code, stdout } = await shop.command("plan -f -", JSON.stringify(renamed));

  expect({ code, stdout }).toEqual({ code: 3, stdout: expect.stringContaining("MissingKey") });
});

test("no object's restart touches a Pod whose required key is missing, until the key is back", async ({
  open,
}) => {
  const shop = await open();
  await shop.webapp({}, { replicas: 1 });
  await shop.send("add", await shop.createConfig({}, undefined, "other"));

  await shop.send("update", await shop.patchConfig({ data: { message: null, greeting: "one" } }));
  await shop.change("edited", "other");
  await shop.sweep();
  await shop.linger();

  expect(await shop.outcome()).toEqual(UNTOUCHED);
  expect(await shop.event("MissingKey")).toMatchObject({
    type: "Warning",
    note: expect.stringContaining("message"),
  });
  expect(await shop.command("plan webapp-config")).toMatchObject({ code: 3 });

  await shop.change("two");
  await shop.sweep();

  await shop.settled();
  await shop.settled("other");
  expect(await shop.outcome()).toEqual({ content: ["two"], replaced: 1, fewestReady: 0 });
});

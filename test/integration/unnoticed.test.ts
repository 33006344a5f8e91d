import { expect } from "vitest";
import { configMaps } from "../../functions/platform/kubernetes/resources.ts";
import { prefixed } from "../../tools/lab/tenant.ts";
import { test, times } from "../support/shop.ts";

// Ways in which Pods could stay stale with nobody told.

const dropping = {
  metadata: { annotations: prefixed({ podDeleteSelector: null }) },
  data: { message: "two" },
};

test("a write that changes the data and drops our annotation gets NoLongerWatched once, and putting it back restarts", async ({
  open,
}) => {
  const shop = await open();
  await shop.webapp({}, { replicas: 2 });
  const file = {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "webapp-config", annotations: prefixed({ podDeleteSelector: null }) },
    data: { message: "two" },
  };
  await shop.annotate({
    "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify({
      ...file,
      metadata: { annotations: prefixed({ podDeleteSelector: "app=webapp" }) },
    }),
  });
  expect(
    await shop.command("plan -f -", JSON.stringify({ ...file, metadata: { name: "webapp-config" } })),
  ).toMatchObject({ code: 3, stdout: expect.stringContaining("NoLongerWatched") });

  await shop.send("update", await shop.patchConfig(dropping));
  await shop.event("NoLongerWatched");
  await shop.sweep();
  await shop.send("update", await shop.annotate({ podDeleteSelector: "app=webapp" }));

  await shop.event("RestartCompleted");
  expect(await shop.events("NoLongerWatched")).toMatchObject([{ type: "Warning" }]);
  expect(await shop.outcome()).toEqual({ content: times(2, "two"), replaced: 2, fewestReady: 1 });
});

test("a new instance's sweep finds an object that was recreated with other data and no annotation", async ({
  open,
}) => {
  const shop = await open();
  const created = await shop.createConfig();
  await shop.send("add", created);
  await shop.admin.delete(configMaps(shop.namespace, "webapp-config"));
  await shop.send("delete", created);
  await shop.fn.kill();
  await shop.createConfig({ podDeleteSelector: null }, { message: "two" });

  await shop.start();
  await shop.sweep();

  expect((await shop.event("NoLongerWatched")).note).toContain("Changed keys: message.");
  expect(await shop.sweep()).toMatchObject({ visited: 0 });
});

test("taking our annotation away on purpose, and editing later, gets no Warning", async ({ open }) => {
  const shop = await open();
  await shop.send("add", await shop.createConfig());
  await shop.send("update", await shop.annotate({ podDeleteSelector: null }));
  await shop.change("two");
  await shop.sweep();
  expect(await shop.warnings()).toEqual([]);
});

test("watchKeys that match no key get a Warning", async ({ open }) => {
  const shop = await open();
  await shop.send("add", await shop.createConfig({ watchKeys: ".*" }));
  expect((await shop.event("NoMatchingKeys")).note).toMatch(
    /no change to its present keys.*Its keys are: message.*not regular expressions/,
  );
});

test("a workload that reads only an ignored key, which changes with the rest, is named in a Warning", async ({
  open,
}) => {
  const shop = await open();
  const annotations = { podDeleteSelector: null, restartConsumers: "true", ignoreKeys: "*.p12" };
  await shop.send("add", await shop.createConfig(annotations, { message: "one", "store.p12": "one" }));
  const env = [
    { name: "MESSAGE", valueFrom: { configMapKeyRef: { name: "webapp-config", key: "store.p12" } } },
  ];
  await shop.apps({ webapp: { replicas: 1 }, java: { replicas: 1, container: { env } } });

  await shop.send("update", await shop.patchConfig({ data: { message: "two", "store.p12": "two" } }));

  await shop.event("RestartCompleted");
  expect((await shop.event("KeysIgnored")).note).toContain("Left 1 stale Pod of Deployment java alone");
  expect(await shop.outcome()).toEqual({ content: ["two"], replaced: 1, fewestReady: 0 });
  expect(await shop.outcome("java")).toEqual({ content: ["one"], replaced: 0, fewestReady: 1 });
});

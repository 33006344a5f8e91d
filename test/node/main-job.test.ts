import { ofKind } from "../../functions/platform/kubernetes/resources.ts";
import { prefixed } from "../../tools/lab/tenant.ts";
import { test } from "./support/node-shop.ts";
import { CONFIG, webApp } from "./support/web-app.ts";

const BY_CONSUMERS = { podDeleteSelector: null, restartConsumers: "true" };
const RESTARTED = { content: ["two", "two"], replaced: 2, fewestReady: 2 };

function mounting(source: object, mount: { mountPath: string; subPath?: string }) {
  return {
    read: "cat /config/message",
    container: { env: [], volumeMounts: [{ name: "config", ...mount }] },
    podSpec: { volumes: [{ name: "config", ...source }] },
  };
}

const WAYS = {
  env: {},
  volume: mounting({ configMap: { name: CONFIG } }, { mountPath: "/config" }),
  subPath: mounting({ configMap: { name: CONFIG } }, { mountPath: "/config/message", subPath: "message" }),
};

for (const [way, app] of Object.entries(WAYS)) {
  test(`main job: new Pods serve an edit that they read by ${way}`, async ({ shop, expect }) => {
    await shop.startFunction();
    await shop.createConfig(BY_CONSUMERS);
    await shop.deploy(webApp({ ...app, replicas: 2 }));
    expect(await shop.messages()).toEqual(["one", "one"]);

    await shop.edit("two");
    await shop.event("RestartCompleted");
    expect(await shop.outcome()).toEqual(RESTARTED);
  });
}

test("main job: new Pods serve an edit to a Secret", async ({ shop, expect }) => {
  await shop.startFunction();
  const metadata = { name: CONFIG, annotations: prefixed({ restartConsumers: "true" }) };
  await shop.create({ apiVersion: "v1", kind: "Secret", metadata, stringData: { message: "one" } });
  await shop.deploy(
    webApp({ ...mounting({ secret: { secretName: CONFIG } }, { mountPath: "/config" }), replicas: 2 }),
  );
  expect(await shop.messages()).toEqual(["one", "one"]);

  await shop.admin.patch(ofKind("v1", "Secret")(shop.namespace, CONFIG), { stringData: { message: "two" } });
  await shop.event("RestartCompleted");
  expect(await shop.outcome()).toEqual(RESTARTED);
});

import { cliOf } from "../support/cli.ts";
import { test } from "../support/shop.ts";
import { asRoles } from "../support/viewer.ts";

const names = ({ code, items }) => ({ code, names: items.map(({ name }) => name) });

test("a workload stands for the watched objects that it reads or that select it", async ({
  open,
  expect,
}) => {
  const shop = await open();
  const data = { message: "one" };
  await shop.send("add", await shop.createConfig({ podDeleteSelector: null, restartConsumers: "true" }));
  await shop.send("add", await shop.createConfig({}, data, "selects"));
  await shop.send("add", await shop.createConfig({ podDeleteSelector: "app=other" }, data, "unrelated"));
  await shop.createConfig({ podDeleteSelector: null }, data, "plain");
  await Promise.all([
    shop.createApp({ replicas: 1 }),
    shop.createApp({ name: "alone", config: "plain", replicas: 0 }),
  ]);
  await shop.change("two");
  await shop.settled();

  const cli = cliOf(shop);
  const both = { code: 0, names: ["selects", "webapp-config"] };
  expect(names(await cli.json("status deploy/webapp selects --wait"))).toEqual(both);
  expect(names(await cli.json("status deployment/webapp", await asRoles(shop, "view")))).toEqual(both);
  expect(names(await cli.json("plan deployments.apps/webapp"))).toEqual(both);
  expect(await cli.json("history deployment/webapp")).toMatchObject({
    kind: "Deployment",
    items: [{ object: { name: "webapp-config" }, keys: ["message"] }],
  });
  const refusal = (code: number, text: string) => ({ code, stderr: expect.stringContaining(text) });
  expect(await cli.run("status deploy/alone --wait")).toMatchObject(refusal(1, "No watched object concerns"));
  expect(await cli.run("plan sts/webapp")).toMatchObject(refusal(1, "There is no StatefulSet webapp"));
  expect(await cli.run("history service/webapp")).toMatchObject(refusal(2, "deployment/NAME"));
});

test("a workload that reads a Secret which may not be seen does not pass", async ({ open, expect }) => {
  const shop = await open();
  await shop.send("add", await shop.createConfig());
  await shop.createApp({ replicas: 0, container: { envFrom: [{ secretRef: { name: "db" } }] } });
  expect(await cliOf(shop).json("status deploy/webapp", await asRoles(shop, "view"))).toMatchObject({
    code: 1,
    items: [{ name: "webapp-config" }],
    unseen: [expect.stringContaining("secret/db")],
  });
});

import { secrets } from "../../functions/platform/kubernetes/resources.ts";
import { cliOf } from "../support/cli.ts";
import { test } from "../support/shop.ts";
import { asRoles } from "../support/viewer.ts";

const brief = ({ code, items }) => ({
  code,
  lines: items.map(({ name, objects, fix }) =>
    [
      name,
      ...objects.map((each) => `${each.name} ${each.by} ${each.certainty}`),
      fix.command ?? fix.action,
    ].join(", "),
  ),
});

/** Stamps have whole seconds. */
const NEXT_SECOND = 1000;

test("stale needs no install, only reads, and says what view cannot see", async ({ open, expect }) => {
  const shop = await open({ start: false });
  const { namespace } = shop;
  const plain = { podDeleteSelector: null };
  await Promise.all([
    shop.createConfig(plain),
    shop.createConfig(plain, undefined, "labelled"),
    shop.create({ apiVersion: "v1", kind: "Secret", metadata: { name: "db" }, stringData: { a: "hunter1" } }),
  ]);
  const [viewer] = await Promise.all([
    asRoles(shop, "view"),
    shop.createApp({ replicas: 2 }),
    shop.createApp({ name: "fresh", config: "labelled", replicas: 1 }),
    shop.createApp({
      kind: "StatefulSet",
      name: "db",
      replicas: 1,
      container: { env: [], volumeMounts: [{ name: "db", mountPath: "/db" }] },
      podSpec: { volumes: [{ name: "db", secret: { secretName: "db" } }] },
    }),
  ]);
  await shop.linger(NEXT_SECOND);
  await shop.edit("hunter2");
  await shop.annotate({ "example.com/note": "x" }, "labelled");
  await shop.admin.patch(secrets(namespace, "db"), { stringData: { a: "hunter2" } });

  const cli = cliOf(shop, shop.proxy.url);
  const [all, table, viewed, fresh, everywhere, mistyped, unmatched] = await Promise.all([
    cli.json("stale"),
    cli.run("stale"),
    cli.json("stale", viewer),
    cli.run("stale -l app=fresh"),
    cli.run("stale -A", viewer),
    cli.run("stale -n no-such-place"),
    cli.run("stale -l app=wepapp"),
  ]);
  expect(brief(all)).toEqual({
    code: 3,
    lines: [
      `webapp, webapp-config env likely, kubectl rollout restart deployment/webapp -n ${namespace}`,
      `db, db files likely, kubectl rollout restart statefulset/db -n ${namespace}`,
    ],
  });
  expect(all).toMatchObject({ checkedPods: 4, notSeen: [] });
  expect(table.stdout).toMatch(
    /deployment\/webapp +2\/2 +configmap\/webapp-config \(env, likely\) +.* ago +kubectl/,
  );
  for (const value of ["hunter2", btoa("hunter2")]) expect(JSON.stringify([all, table])).not.toContain(value);
  expect(
    shop.proxy.calls.filter(({ write, path }) => write && !path.includes("selfsubjectaccessreviews")),
  ).toEqual([]);

  expect(brief(viewed)).toEqual({ code: 3, lines: ["webapp, webapp-config env likely, ask"] });
  expect(viewed.notSeen).toMatchObject([
    { what: "secrets", objects: [`Secret/${namespace}/db`] },
    { what: "records" },
  ]);
  expect(fresh).toEqual({ code: 0, stdout: "Found no sign of old configuration in 1 Pod.\n", stderr: "" });
  expect(everywhere).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("You may not list pods across"),
  });
  expect(mistyped).toMatchObject({ code: 1, stderr: expect.stringContaining("no namespace") });
  expect(unmatched).toMatchObject({ code: 1, stderr: expect.stringContaining("Check -l") });
});

test("a record makes it certain, and clears a write that changed no data", async ({ open, expect }) => {
  const shop = await open();
  await shop.send("add", await shop.createConfig({ ignoreKeys: "message" }));
  await shop.send("add", await shop.createConfig({ podDeleteSelector: "app=fresh" }, undefined, "labelled"));
  await Promise.all([
    shop.createApp({ replicas: 1 }),
    shop.createApp({ name: "fresh", config: "labelled", replicas: 1 }),
  ]);
  await shop.linger(NEXT_SECOND);
  await shop.change("two");
  await shop.send("update", await shop.patchConfig({ metadata: { labels: { chart: "2" } } }, "labelled"));
  await shop.event("ChangeIgnored");

  const cli = cliOf(shop);
  const viewer = await asRoles(shop, "view");
  const [withRecords, without] = await Promise.all([cli.json("stale"), cli.json("stale", viewer)]);
  expect(brief(withRecords).lines).toEqual([
    `webapp, webapp-config env certain, config-watcher restart configmap/webapp-config --stale -n ${shop.namespace}`,
  ]);
  expect(brief(without).lines.sort()).toEqual([
    "fresh, labelled env likely, ask",
    "webapp, webapp-config env likely, ask",
  ]);
});

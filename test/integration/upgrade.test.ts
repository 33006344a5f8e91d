import { readFileSync } from "node:fs";
import * as v from "valibot";
import { expect } from "vitest";
import { shortHash } from "../../functions/platform/hash.ts";
import { follow } from "../../functions/platform/kubernetes/follow.ts";
import { leases, pods as podsAt } from "../../functions/platform/kubernetes/resources.ts";
import { until } from "../../tools/lab/until.ts";
import { APP, expectFinishedOnce, STRATEGIES } from "../support/mid-restart.ts";
import { RELEASE_SCHEMAS } from "../support/release-schemas.ts";
import { type Shop, test } from "../support/shop.ts";

/** What release 69d4908 left behind under `killMidRestart`, for each strategy. Never edit it. */
const PINNED = JSON.parse(
  readFileSync(new URL("../fixtures/mid-restart-69d4908.json", import.meta.url), "utf8"),
);
const [RECORD, ROLE] = ["k8spatterns.io/record", "k8spatterns.io/lease"];
const components = ["rollout"];

const short = (uid: string) => uid.slice(0, 8);
const recordName = (namespace) =>
  `config-watcher-configmap-${shortHash(`ConfigMap/${namespace}/webapp-config`, 20)}`;
const waveName = (uid) => `config-watcher-wave-${shortHash(uid, 20)}`;

/** A copy with each bound key or value swapped, and every other time moved by `shift`. */
function rebind(document, bindings: Map<unknown, unknown>, shift = 0) {
  return JSON.parse(JSON.stringify(document), (_key, value) => {
    if (bindings.has(value)) return bindings.get(value);
    if (typeof value === "number") return value > Date.UTC(2020, 0) ? value + shift : value;
    if (typeof value !== "object" || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [bindings.get(key) ?? key, each]));
  });
}

/** Does to live objects what the release had done when it was killed, and stores its Leases for them. */
async function replay(shop: Shop, restartStrategy: string) {
  const pinned = PINNED[restartStrategy];
  await shop.createConfig({ restartStrategy });
  const app = await shop.createApp(APP);
  const [original, pods] = [(await shop.pods()).map(({ metadata }) => metadata), await shop.track()];
  const { metadata: object } = await shop.edit("two");
  const bindings = new Map<unknown, unknown>([
    [pinned.namespace, shop.namespace],
    [pinned.object.uid, object.uid],
    [pinned.object.resourceVersion, object.resourceVersion],
    [pinned.workloadUid, app.metadata.uid],
    [recordName(pinned.namespace), recordName(shop.namespace)],
    [waveName(pinned.workloadUid), waveName(app.metadata.uid)],
  ]);

  if (restartStrategy === "rollout") {
    const annotations = rebind(pinned.templateAnnotations, bindings);
    await shop.admin.patch(shop.app(), { spec: { template: { metadata: { annotations } } } });
  } else {
    await shop.admin.delete(podsAt(shop.namespace, original[0].name));
    await until("the first replacement", async () => (await shop.messages()).includes("two"));
    await shop.admin.delete(podsAt(shop.namespace, original[1].name));
  }
  await until("the second Pod to go", () => pods.removed().length >= 2);

  const recordOf = (role) => pinned.leases.find(({ labels }) => labels[ROLE] === role)?.record;
  const { cutoff } = recordOf("record").restart.changes[0];
  // The same two Pods have gone. All four were born in the second of the cutoff, and none here is younger.
  const pinnedUids = new Set([...pinned.removed.map(short), ...cutoff.uids]);
  const liveUids = [...new Set([...pods.removed(), ...original.map(({ uid }) => uid)])];
  [...pinnedUids].forEach((uid, index) => bindings.set(uid, short(liveUids[index])));
  bindings.set(
    cutoff.at,
    Math.max(...original.map(({ creationTimestamp }) => Date.parse(creationTimestamp!))),
  );
  if (recordOf("wave")) bindings.set(recordOf("wave").resourceVersion, object.resourceVersion);

  for (const { name, labels, record } of rebind(pinned.leases, bindings, Date.now() - pinned.killedAt)) {
    const metadata = { name, labels, annotations: { [RECORD]: JSON.stringify(record) } };
    await shop.create({ apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata });
  }
  return pods;
}

for (const strategy of STRATEGIES) {
  test(`a restart by ${strategy} that 69d4908 left half done is finished, with no Pod replaced twice`, async ({
    open,
  }) => {
    const shop = await open({ components, start: false });
    const pods = await replay(shop, strategy);
    expect((await shop.record())?.restart).toMatchObject({ state: "restarting", total: 4, remaining: 3 });

    await shop.start();

    await expectFinishedOnce(shop, pods, strategy);
    expect(await shop.reasons()).not.toContain("RestartStarted");
  });

  test(`69d4908 can read every Lease that a restart by ${strategy} writes`, async ({ open }) => {
    const shop = await open({ components });
    const written: { role: string; record: any }[] = [];
    const keep = ({ metadata }) =>
      void written.push({ role: metadata.labels[ROLE], record: JSON.parse(metadata.annotations[RECORD]) });
    const follower = await follow(shop.admin, leases(shop.namespace), {
      onList: (items) => items.forEach(keep),
      onEvent: ({ object }) => keep(object),
    });
    shop.cleanups.push(() => follower.stop());
    const pods = await shop.webapp({ restartStrategy: strategy }, APP);

    // A refusal adds fields of its own. A budget does not hold up a rollout.
    if (strategy === "evict") await shop.budget("all", { minAvailable: 4 });
    await shop.change("two");
    if (strategy === "evict") {
      await shop.event("BudgetBlocked");
      await shop.budget("all", { minAvailable: 3 });
    }
    await expectFinishedOnce(shop, pods, strategy);

    expect(written.filter(({ record }) => record.restart?.changes[0].cutoff)).not.toEqual([]);
    expect(written.map(({ role }) => role)).toEqual(
      expect.arrayContaining(strategy === "evict" ? ["record", "install", "wave"] : ["record", "install"]),
    );
    for (const { role, record } of written) {
      expect(Object.keys(RELEASE_SCHEMAS)).toContain(role);
      const { issues = [] } = v.safeParse(RELEASE_SCHEMAS[role], record);
      expect(issues.map((issue) => `${role} ${v.getDotPath(issue)}: ${issue.message}`)).toEqual([]);
    }
  });
}

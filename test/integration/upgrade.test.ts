import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { follow } from "../../functions/platform/kubernetes/follow.ts";
import { events, leases, pods as podsAt } from "../../functions/platform/kubernetes/resources.ts";
import { until } from "../../tools/lab/until.ts";
import { INTERRUPTIONS_OF, Scene } from "../support/interruptions.ts";
import { APP, expectFinishedOnce, STRATEGIES } from "../support/mid-restart.ts";
import {
  createLease,
  EVENT_ANNOTATIONS,
  pinnedStates,
  rebind,
  RECORD,
  recordName,
  replay,
  ROLE,
  short,
  waveName,
} from "../support/pinned-state.ts";
import { RELEASE_SCHEMAS, unreadableTo } from "../support/release-schemas.ts";
import { type Shop, test } from "../support/shop.ts";

/** What release 69d4908 left behind under `killMidRestart`, for each strategy. Never edit it. */
const PINNED = JSON.parse(
  readFileSync(new URL("../fixtures/mid-restart-69d4908.json", import.meta.url), "utf8"),
);
const components = ["rollout"];

/** Collects every version of every Lease from now on. */
async function followLeases(shop: Shop) {
  const written: { role: string; record: any }[] = [];
  const keep = ({ metadata }) =>
    void written.push({ role: metadata.labels[ROLE], record: JSON.parse(metadata.annotations[RECORD]) });
  const follower = await follow(shop.admin, leases(shop.namespace), {
    onList: (items) => items.forEach(keep),
    onEvent: ({ object }) => keep(object),
  });
  shop.cleanups.push(() => follower.stop());
  return written;
}

async function eventAnnotations(shop: Shop) {
  return (await shop.admin.list(events(shop.namespace))).flatMap(({ metadata: { annotations = {} } }) =>
    EVENT_ANNOTATIONS.filter((role) => role in annotations).map((role) => ({
      role,
      record: JSON.parse(annotations[role]),
    })),
  );
}

/** Does to live objects what the release had done when it was killed, and stores its Leases for them. */
async function replayMidRestart(shop: Shop, restartStrategy: string) {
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

  for (const lease of rebind(pinned.leases, bindings, Date.now() - pinned.killedAt))
    await createLease(shop, lease);
  return pods;
}

for (const strategy of STRATEGIES) {
  test(`a restart by ${strategy} that 69d4908 left half done is finished, with no Pod replaced twice`, async ({
    open,
  }) => {
    const shop = await open({ components, start: false });
    const pods = await replayMidRestart(shop, strategy);
    expect((await shop.record())?.restart).toMatchObject({ state: "restarting", total: 4, remaining: 3 });

    await shop.start();

    await expectFinishedOnce(shop, pods, strategy);
    expect(await shop.reasons()).not.toContain("RestartStarted");
  });

  test(`each release can read every Lease that a restart by ${strategy} writes`, async ({ open }) => {
    const shop = await open({ components });
    const written = await followLeases(shop);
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
    for (const release of Object.keys(RELEASE_SCHEMAS))
      expect(unreadableTo(release, written), release).toEqual([]);
    const annotations = await eventAnnotations(shop);
    expect(new Set(annotations.map(({ role }) => role))).toEqual(new Set(EVENT_ANNOTATIONS));
    expect(unreadableTo("8cda5c6", annotations)).toEqual([]);
  });
}

for (const [release, names] of Object.entries(INTERRUPTIONS_OF)) {
  for (const name of names) {
    test(`an upgrade from ${release}, ${name}, holds what was held and replaces no Pod twice`, async ({
      open,
    }) => {
      const scene = await Scene.open(open, name);
      await replay(scene, pinnedStates(release)[name]);
      await scene.untilHeld();
      const written = await followLeases(scene.shop);

      await scene.shop.start();

      await scene.expectTakenOver();
      // The way back stays open at every step.
      expect(unreadableTo(release, written)).toEqual([]);
      expect(unreadableTo("8cda5c6", [...written, ...(await eventAnnotations(scene.shop))])).toEqual([]);
    });
  }
}

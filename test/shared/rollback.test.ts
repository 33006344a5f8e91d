import { beforeAll, expect } from "vitest";
import { until } from "../../tools/lab/until.ts";
import { DETACHED, INTERRUPTIONS_OF, Scene } from "../support/interruptions.ts";
import { expectFinishedOnce, killMidRestart, STRATEGIES } from "../support/mid-restart.ts";
import { RELEASES } from "../support/release-build.ts";
import { buildReleases, startRelease } from "../support/release-process.ts";
import { test } from "../support/shop.ts";

beforeAll(buildReleases, 600_000);

for (const release of Object.keys(RELEASES)) {
  for (const strategy of STRATEGIES) {
    test(`${release} finishes a restart by ${strategy} after a rollback, with no Pod replaced twice`, async ({
      open,
    }) => {
      const shop = await open({ components: ["rollout"] });
      const pods = await killMidRestart(shop, strategy);

      await startRelease(shop, release);

      await expectFinishedOnce(shop, pods, strategy);
      expect((await shop.events("RestartCompleted")).length).toBe(1);
    });
  }

  for (const name of INTERRUPTIONS_OF[release].filter((each) => each !== "in mid-surge")) {
    test(`a rollback to ${release}, ${name}, holds what was held and replaces no Pod twice`, async ({
      open,
    }) => {
      const scene = await Scene.open(open, name);
      await scene.shop.start();
      await scene.interrupt();

      await startRelease(scene.shop, release);

      await scene.expectTakenOver();
    });
  }
}

// As docs/install.md says, since 8cda5c6 cannot reattach a Pod that its Deployment controls.
test("a rollback to 8cda5c6 in mid-surge, under a pause, replaces no old Pod twice", async ({ open }) => {
  const scene = await Scene.open(open, "in mid-surge");
  const { shop } = scene;
  await shop.start();
  await scene.interrupt();
  await shop.start();
  await shop.state.updateInstall((install) => ({ ...install, pausedAt: Date.now() }));
  await shop.sweep();
  await until("the Pod to be reattached, and the extra one to go", async () => {
    const pods = await shop.pods("web");
    return pods.length === 2 && pods.every(({ metadata }) => !metadata.labels?.[DETACHED]);
  });
  await shop.fn.kill();

  await startRelease(shop, "8cda5c6");
  await shop.state.updateInstall((install) => ({ ...install, pausedAt: undefined }));
  await shop.sweep();

  // The extra Pod that the pause removed is one of the three.
  await scene.expectFinished({ web: { content: ["two", "two"], replaced: 3, fewestReady: 2 } });
});

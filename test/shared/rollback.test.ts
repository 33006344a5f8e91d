import { beforeAll, expect } from "vitest";
import { INTERRUPTIONS_OF, Scene } from "../support/interruptions.ts";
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

  for (const name of INTERRUPTIONS_OF[release]) {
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

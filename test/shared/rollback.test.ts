import { beforeAll, expect } from "vitest";
import { startFunction } from "../../tools/lab/function-process.ts";
import { expectFinishedOnce, killMidRestart, STRATEGIES } from "../support/mid-restart.ts";
import { buildRelease } from "../support/release-build.ts";
import { test } from "../support/shop.ts";

let release: string;
beforeAll(async () => {
  release = await buildRelease("69d490858dba2dbdfab2a79cb37b48be5c40d1f3");
}, 600_000);

for (const strategy of STRATEGIES) {
  test(`69d4908 finishes a restart by ${strategy} after a rollback, with no Pod replaced twice`, async ({
    open,
  }) => {
    const shop = await open({ components: ["rollout"] });
    const pods = await killMidRestart(shop, strategy);

    shop.fn = await startFunction(shop.settings, [process.execPath, release]);
    shop.cleanups.push(shop.fn.kill);

    await expectFinishedOnce(shop, pods, strategy);
    expect((await shop.events("RestartCompleted")).length).toBe(1);
  });
}

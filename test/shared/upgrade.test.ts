import { writeFile } from "node:fs/promises";
import path from "node:path";
import { afterAll, beforeAll } from "vitest";
import { INTERRUPTIONS_OF, Scene } from "../support/interruptions.ts";
import { pin } from "../support/pinned-state.ts";
import { buildReleases, startRelease } from "../support/release-process.ts";
import { test } from "../support/shop.ts";

// The releases themselves run here. test/integration/upgrade.test.ts replays what they left behind, which
// this file writes to the folder in CONFIG_WATCHER_PIN_TO. That is how a new release gets its fixture.

beforeAll(buildReleases, 600_000);

for (const [release, names] of Object.entries(INTERRUPTIONS_OF)) {
  const states = {};
  afterAll(async () => {
    const folder = process.env.CONFIG_WATCHER_PIN_TO;
    if (folder)
      await writeFile(
        path.join(folder, `interruptions-${release}.json`),
        JSON.stringify(states, undefined, 2),
      );
  });

  for (const name of names) {
    test(`an upgrade from ${release}, ${name}, holds what was held and replaces no Pod twice`, async ({
      open,
    }) => {
      const scene = await Scene.open(open, name);
      await startRelease(scene.shop, release);
      await scene.interrupt();
      states[name] = await pin(scene);

      await scene.shop.start();

      await scene.expectTakenOver();
    });
  }
}

import { SECOND } from "../../../functions/platform/duration.ts";
import { callRemote } from "../../../tools/guest/remote.ts";
import { install, ownPodReady } from "../support/install.ts";
import { guest, test } from "../support/node-shop.ts";
import { webApp } from "../support/web-app.ts";

// It has a file to itself, so that no other test is running when the API server goes.

test("an edit just after the API server has restarted waits 90 s, and reaches the new Pod", async ({
  shop,
  expect,
}) => {
  await install(shop);
  await ownPodReady(shop);
  await shop.createConfig();
  await shop.deploy(webApp());

  const stoppedAt = Date.now();
  // Started again at once, it can be listening before the Pod has tried a call, and then nothing is refused.
  await callRemote(guest().restartApiServer, String(15 * SECOND));
  await shop.edit("two");
  await shop.event("RestartCompleted");

  expect((await shop.events("RestartQueued")).map(({ note }) => note).join()).toContain("unreachable");
  const [{ metadata }] = await shop.pods();
  expect(Date.parse(metadata.creationTimestamp) - stoppedAt).toBeGreaterThanOrEqual(90 * SECOND);
  expect(await shop.outcome()).toEqual({ content: ["two"], replaced: 1, fewestReady: 1 });
});

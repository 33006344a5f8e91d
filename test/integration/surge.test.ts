import { expect } from "vitest";
import { test, times } from "../support/shop.ts";

const components = ["surge"];

test("a single replica under a budget of one restarts with no moment of zero Ready", async ({ open }) => {
  const shop = await open({ components });
  const pods = await shop.webapp({}, { replicas: 1, startDelay: "1s" });
  await shop.budget("keep-one", { minAvailable: 1 });

  await shop.change("two");

  await shop.event("RestartCompleted");
  expect([await shop.messages(), pods.removed().length, pods.fewestReady()]).toEqual([["two"], 1, 1]);
  expect((await shop.admin.get(shop.app()))?.metadata.generation).toBe(1);
});

test("a bad value costs no Ready Pod, and its revert removes only the two that it broke", async ({ open }) => {
  const shop = await open({ components });
  const pods = await shop.webapp({}, { replicas: 8 });
  // A sweep vouches for the content that the Pods have started with.
  await shop.linger(1100);
  await shop.sweep();

  await shop.change("crash");
  await shop.event("ReplacementFailing");
  await shop.change("one");

  await shop.settled();
  expect([await shop.messages(), pods.removed().length, pods.fewestReady()]).toEqual([times(8, "one"), 2, 8]);
});

test("8 replicas at 25% keep 6 Ready, and each is replaced once", async ({ open }) => {
  const shop = await open({ components });
  const pods = await shop.webapp({}, { replicas: 8, startDelay: "2s" });
  await shop.change("two");
  await shop.event("RestartCompleted");
  expect([await shop.messages(), pods.removed().length]).toEqual([times(8, "two"), 8]);
  expect(pods.fewestReady()).toBeGreaterThanOrEqual(6);
});

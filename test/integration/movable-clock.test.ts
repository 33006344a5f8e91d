import { expect } from "vitest";
import { HOUR, MINUTE } from "../../functions/platform/duration.ts";
import { pods } from "../../functions/platform/kubernetes/resources.ts";
import { adminClient } from "../../tools/cluster/access.ts";
import { test } from "../support/shop.ts";

test("a skip ages the Pods from before it, and not those from after", async ({ open }) => {
  const shop = await open({ movableClock: true, start: false });
  await shop.createPod("before", { container: { env: [] } });
  await shop.clock?.skip(3 * HOUR);
  await shop.createPod("after", { container: { env: [] } });

  const asFunction = adminClient({ ...shop.access, kubeconfig: await shop.kubeconfig(shop.proxy.url) });
  const hoursSince = (stamp) => Math.round((Number(shop.clock?.now()) - Date.parse(stamp)) / HOUR);
  const ages = (await asFunction.list(pods(shop.namespace))).map(({ metadata, status }) => ({
    name: metadata.name,
    created: hoursSince(metadata.creationTimestamp),
    started: hoursSince(status?.containerStatuses?.[0]?.state?.running?.startedAt),
  }));
  expect(ages).toEqual([
    { name: "after", created: 0, started: 0 },
    { name: "before", created: 3, started: 3 },
  ]);
});

test("a skip opens a window for the function", async ({ open }) => {
  const shop = await open({ movableClock: true });
  await shop.webapp({ restartWindow: shop.windowIn(3 * HOUR), maxUnavailable: "1" }, { replicas: 2 });
  await shop.change("two");
  await shop.event("RestartQueued");

  await shop.skip(3 * HOUR + MINUTE);

  await shop.event("RestartCompleted");
  expect(await shop.outcome()).toEqual({ content: ["two", "two"], replaced: 2, fewestReady: 1 });
  expect(await shop.warnings()).toEqual([]);
  expect(await shop.command("status webapp-config --wait")).toMatchObject({ code: 0 });
});

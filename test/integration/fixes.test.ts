import { expect } from "vitest";
import { HOUR } from "../../functions/platform/duration.ts";
import { heldConfig } from "../../tools/cluster/held-config.ts";
import { prefixed } from "../../tools/lab/tenant.ts";
import { until } from "../../tools/lab/until.ts";
import { type Shop, test } from "../support/shop.ts";

for (const gate of ["restartInterval", "restartWindow"]) {
  test(`a fix passes ${gate} to reach Pods that crashed after the restart had completed`, async ({
    open,
  }) => {
    const shop = await open();
    await shop.webapp(gate === "restartInterval" ? { restartInterval: "1h" } : {}, { replicas: 2 });
    await shop.change("two");
    await shop.event("RestartCompleted");
    if (gate === "restartWindow")
      await shop.send("update", await shop.annotate({ restartWindow: shop.windowIn(3 * HOUR) }));
    await Promise.all((await shop.pods()).map((pod) => shop.setPod(pod, "crashing")));

    await shop.change("three");

    await shop.event("RestartCompleted", { nth: 2 });
    expect(await shop.outcome()).toEqual({ content: ["three", "three"], replaced: 4, fewestReady: 0 });
  });
}

for (const { strategy, components, fewestReady } of [
  { strategy: "evict", components: [], fewestReady: 1 },
  { strategy: "surge", components: ["surge"], fewestReady: 2 },
]) {
  test(`under ${strategy}, a fix does not wait for a Pod that a bad value has left unready`, async ({
    open,
  }) => {
    const shop = await open({ components });
    // The probe allows an hour, so a fix that waits for it never arrives in this test.
    const readinessProbe = { tcpSocket: { port: 8080 }, failureThreshold: 360 };
    await shop.webapp({}, { replicas: 2, container: { readinessProbe } });
    await shop.change("unready");
    await untilHeld(shop, "unready");

    await shop.change("two");

    await shop.event("RestartCompleted");
    expect(await shop.outcome()).toEqual({ content: ["two", "two"], replaced: 3, fewestReady });
  });
}

test("a Pod that started on an edit not yet seen is not spared when that edit is reverted", async ({
  open,
}) => {
  const shop = await open();
  await shop.send("add", await shop.createConfig());
  // Stamps are rounded down, so the Pod must start over a second before the restart ends to seem certain.
  await shop.apps({ webapp: { replicas: 1, startDelay: "1500ms" } });
  const clear = await shop.obstruct("webapp", "pull");
  await shop.change("two");
  await shop.podShowing("ContainerCreating");
  // The function reads the object once more, 5 s after Pods have come and gone. Its next read is the old one.
  await shop.linger(6000);

  // The pause keeps the Pod on this content until the revert.
  const edit = (message: string, paused: string | null) =>
    shop.patchConfig({ metadata: { annotations: prefixed({ paused }) }, data: { message } });
  const unseen = await edit("three", "true");
  await clear();
  await until("the Pod to be Ready", async () => (await shop.messages()).includes("three"));
  await shop.linger();
  await shop.send("update", unseen);
  await shop.send("update", await edit("two", null));

  await shop.settled();
  expect(await shop.outcome()).toEqual({ content: ["two"], replaced: 2, fewestReady: 0 });
});

function untilHeld(shop: Shop, message: string) {
  return until(`a Pod to start on ${message}`, async () =>
    (await shop.pods()).some((pod) => heldConfig(pod)?.["env/MESSAGE"] === message),
  );
}

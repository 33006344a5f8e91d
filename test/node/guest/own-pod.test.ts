import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE } from "../../../functions/platform/duration.ts";
import { isReady } from "../../../tools/cluster/pod-status.ts";
import { inGuest } from "../../../tools/guest/shell.ts";
import { until } from "../../../tools/lab/until.ts";
import { install, ownPod, ownPodReady, ownRestarts } from "../support/install.ts";
import { PATIENCE, test } from "../support/node-shop.ts";

test("our Pod starts on a starved node, under a runtime that sets no HOME", async ({ shop, expect }) => {
  async function starve() {
    const { metadata } = await ownPod(shop);
    const limit = `/sys/fs/cgroup/kubepods/burstable/pod${metadata.uid}/cpu.max`;
    // 3% of the CPU, from when the kubelet has set the Pod's own limit.
    await inGuest(`until grep -qs ^[0-9] ${limit}; do sleep 0.2; done; echo 3000 >${limit}`);
    const isRunning = async () => (await ownPod(shop)).status?.phase === "Running";
    await until("its container to start", isRunning, PATIENCE);
    // The liveness probe alone would kill it after 3 failures, 10 s apart.
    await sleep(MINUTE);
    const wasReady = isReady(await ownPod(shop));
    await inGuest(`echo max >${limit}`);
    return wasReady;
  }

  const [, wasReady] = await Promise.all([install(shop), starve()]);
  await ownPodReady(shop);

  expect({ wasReady, restarts: await ownRestarts(shop) }).toEqual({ wasReady: false, restarts: 0 });
  expect(await shop.kubectl("get", "events", "--field-selector=reason=Killing", "--output=name")).toBe("");
  const environment = await shop.kubectl("exec", "deployment/config-watcher", "--", "cat", "/proc/1/environ");
  expect(environment.split("\0").filter((each) => /^HOME=./.test(each))).toEqual([]);
});

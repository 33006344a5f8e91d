import { existsSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { pods } from "../../functions/platform/kubernetes/resources.ts";
import { adminClient } from "../../tools/cluster/access.ts";
import { startControlPlane } from "../../tools/cluster/control-plane.ts";
import { startNode } from "../../tools/cluster/node.ts";
import { trackPods } from "../../tools/cluster/ready-tracker.ts";

// A control plane of its own, because a restart would disturb every other test.
test("the node and a tracker outlast a restart of the API server, and stopping leaves nothing", async () => {
  const controlPlane = await startControlPlane();
  onTestFinished(() => controlPlane.stop());
  const kubernetes = adminClient(controlPlane.access);
  const node = await startNode(kubernetes);
  const tracker = await trackPods(kubernetes, "default");
  const create = (name: string) =>
    kubernetes.create(pods("default"), {
      metadata: { name },
      spec: { containers: [{ name, image: "app" }] },
    });
  const readyCount = () => expect.poll(() => tracker.samples.at(-1)?.ready, { timeout: 30_000 });

  const before = await create("before");
  await readyCount().toBe(1);
  await controlPlane.restartApiServer();
  const after = await create("after");
  await readyCount().toBe(2);
  await kubernetes.delete(pods("default", "before"));
  await readyCount().toBe(1);
  expect(tracker.created()).toEqual([before.metadata.uid, after.metadata.uid]);
  expect(tracker.removed()).toEqual([before.metadata.uid]);

  await Promise.all([tracker.stop(), node.stop()]);
  await controlPlane.stop();
  expect(existsSync(controlPlane.access.directory)).toBe(false);
  await expect(kubernetes.list(pods())).rejects.toThrow("got no answer");
});

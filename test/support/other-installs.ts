import { inject } from "vitest";
import { ofKind } from "../../functions/platform/kubernetes/resources.ts";
import { adminClient } from "../../tools/cluster/access.ts";
import { createScratchNamespace } from "../../tools/cluster/namespace.ts";

/**
 * For a file that installs on the shared cluster. A command that finds no install nearby takes the cluster's
 * only one, so the tests of other files would take this file's. Beside two idle ones, none is the only one.
 */
export async function addIdleInstalls(): Promise<void> {
  const admin = adminClient(inject("cluster"));
  const homes = await Promise.all([1, 2].map(() => createScratchNamespace(admin, "idle")));
  const labels = { "app.kubernetes.io/name": "config-watcher" };
  const template = { metadata: { labels }, spec: { containers: [{ name: "idle", image: "idle" }] } };
  const deployment = {
    metadata: { name: "config-watcher", labels },
    spec: { replicas: 0, selector: { matchLabels: labels }, template },
  };
  await Promise.all(homes.map((home) => admin.create(ofKind("apps/v1", "Deployment")(home), deployment)));
}

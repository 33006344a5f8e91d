import { workloadManifest } from "../../tools/lab/workloads.ts";
import { until } from "../../tools/lab/until.ts";

/** A stable and a canary ReplicaSet of one Pod each, as the owner's controller would make them. */
export async function createTracks(shop, { apiVersion, kind, metadata: { name, uid } }: any) {
  for (const track of ["stable", "canary"]) {
    await shop.create({
      ...workloadManifest({
        kind: "ReplicaSet",
        replicas: 1,
        startDelay: "1s",
        podLabels: { track },
        spec: { selector: { matchLabels: { app: "webapp", track } } },
      }),
      metadata: {
        name: `${name}-${track}`,
        ownerReferences: [{ apiVersion, kind, name, uid, controller: true }],
      },
    });
  }
  await until("both Pods to be Ready", async () => (await shop.messages()).length === 2);
  return shop.track();
}

import { setTimeout as sleep } from "node:timers/promises";
import { CONTROLLER } from "../../functions/config-watcher/api.ts";
import { SECOND } from "../../functions/platform/duration.ts";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import type { Address } from "../../functions/platform/kubernetes/resources.ts";
import { say, warn } from "../output.ts";
import { knative, type KnativeObject, missingBrokerClass } from "./knative.ts";
import type { Manifest } from "./manifests.ts";
import { describeOwned } from "./owned.ts";
import { addressOfManifest } from "./rights.ts";

const RETRY_ANNOTATION = "k8spatterns.io/retriedAt";

export async function applyAll(kubernetes: Kubernetes, manifests: Manifest[], home: string): Promise<void> {
  for (const manifest of manifests) {
    const { apiVersion, kind, metadata } = manifest;
    const address: Address<KnativeObject> = addressOfManifest(manifest);
    const { status } = await kubernetes.apply(address, manifest, CONTROLLER);
    // Knative does not watch Roles. A source that lacked its rights waits up to 1,000 s, unless it is edited.
    const isStuck =
      apiVersion.startsWith("sources.knative.dev/") &&
      status?.conditions?.some((each) => each.type === "Ready" && each.status !== "True");
    if (isStuck) {
      const annotations = { [RETRY_ANNOTATION]: new Date().toISOString() };
      await kubernetes.patch(address, { metadata: { annotations } }, CONTROLLER);
    }
    say(
      `${describeOwned({ kind, ...metadata }, home)} applied${isStuck ? ", and retried: it was not Ready" : ""}`,
    );
  }
}

/** No API lists the classes of Broker that have a controller. One that runs writes a status within moments. */
export async function warnOfIdleBroker(kubernetes: Kubernetes, home: string): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const broker = await kubernetes.get(knative("Broker")(home, CONTROLLER));
    const missing = broker && missingBrokerClass(broker);
    if (!missing) return;
    if (attempt === 10) return warn(`${missing.problem} ${missing.fix}`);
    await sleep(SECOND / 2);
  }
}

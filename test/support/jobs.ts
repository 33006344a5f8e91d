import { ofKind, pods } from "../../functions/platform/kubernetes/resources.ts";
import { heldConfig } from "../../tools/cluster/held-config.ts";
import { prefixed } from "../../tools/lab/tenant.ts";
import { until } from "../../tools/lab/until.ts";
import { podTemplate } from "../../tools/lab/workloads.ts";
import type { Shop } from "./shop.ts";

const jobsIn = ofKind<any>("batch/v1", "Job");

export function jobSpec(container = {}) {
  return {
    backoffLimit: 0,
    template: podTemplate({ name: "check", probe: false, container, podSpec: { restartPolicy: "Never" } }),
  };
}

/** Suspended, so that it runs only on change. It reads `message` from `webapp-config`. */
export function createCronJob(
  shop: Shop,
  annotations = {},
  { name = "check", spec = {}, container = {} } = {},
) {
  return shop.create({
    apiVersion: "batch/v1",
    kind: "CronJob",
    metadata: {
      name,
      annotations: Object.fromEntries(
        Object.entries(prefixed({ runOnChange: "true", ...annotations })).filter(([, value]) => value),
      ),
    },
    spec: { schedule: "0 0 29 2 *", suspend: true, jobTemplate: { spec: jobSpec(container) }, ...spec },
  });
}

/** Those that config-watcher has created. */
export function ourJobs(shop: Shop) {
  return shop.admin.list(jobsIn(shop.namespace), { labelSelector: "k8spatterns.io/run-of" });
}

/** Waits for the Pod of a Job, of any if none is named. */
export function runningJobPod(shop: Shop, job?: string) {
  const labelSelector = `batch.kubernetes.io/job-name${job ? `=${job}` : ""}`;
  return until("a Job's Pod to run", async () =>
    (await shop.admin.list(pods(shop.namespace), { labelSelector })).find(
      ({ status }) => status?.phase === "Running",
    ),
  );
}

/** Ends the running Job, and resolves to the message that it had read. */
export async function endJob(shop: Shop, state: "succeeded" | "failed", job?: string) {
  const pod = await runningJobPod(shop, job);
  await shop.setPod(pod, state);
  return heldConfig(pod)?.["env/MESSAGE"];
}

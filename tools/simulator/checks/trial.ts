import { SECOND } from "../../../functions/platform/duration.ts";
import type { ObjectHistory, Version } from "./object-history.ts";
import type { PodHistory } from "./pod-history.ts";
import type { WorkloadHistory } from "./witness.ts";

// How one version has fared on one workload.

/** A canary whose new Pod has started no container in a minute gives way to another. */
export const GIVES_WAY_AFTER = 55 * SECOND;

/** Those that were made for that version, or have been reloaded for it. */
export function newPods({ name }: ObjectHistory, version: Version, { pods }: WorkloadHistory): PodHistory[] {
  return pods.filter(
    (pod) =>
      pod.isLive &&
      (version.called.has(pod) ||
        (pod.holds(name, version.value) &&
          (pod.createdAt > version.cutoffAt || pod.hurriedAt >= version.recordedAt))),
  );
}

/** One that was unhealthy before tells nothing about the content. */
export function isJudged(version: Version, { name, strategy }: WorkloadHistory): boolean {
  return strategy !== "delete" && version.attempts.get(name)?.wasHealthy === true;
}

export function isToldAsFailing({ told }: Version, { name }: WorkloadHistory): boolean {
  return told.has(`ReplacementFailing ${name}`) || told.has(`ReloadFailed ${name}`);
}

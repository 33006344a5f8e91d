import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { V1Pod } from "@kubernetes/client-node";
import type { Stored } from "../../../functions/platform/kubernetes/resources.ts";

type Pod = Stored<V1Pod>;

const FIXTURE = path.resolve(import.meta.dirname, "../../fixtures/kubelet-statuses.json");

export interface Recording {
  creationTimestamp: string;
  spec: Pod["spec"];
  /** Every status that the kubelet wrote, and when the test saw it. */
  statuses: { at: string; status: Pod["status"] }[];
  endedAt: string;
}

/** Follows the first Pod to appear after those that were there at the start. */
export class Recorder {
  #earlier: string[] | undefined;
  #pod: Pod | undefined;
  readonly #statuses: Recording["statuses"] = [];

  readonly see = (pods: Pod[]): void => {
    const earlier = (this.#earlier ??= pods.map(({ metadata }) => metadata.uid));
    this.#pod ??= pods.find(({ metadata }) => !earlier.includes(metadata.uid));
    const { status } = pods.find(({ metadata }) => metadata.uid === this.#pod?.metadata.uid) ?? {};
    // Until it has a start time, its status is the API server's and the scheduler's.
    if (status?.startTime && !isDeepStrictEqual(status, this.#statuses.at(-1)?.status))
      this.#statuses.push({ at: new Date().toISOString(), status });
  };

  /** Whether a status so far had this text in it, such as a reason. */
  shows(text: string): boolean {
    return JSON.stringify(this.#statuses).includes(text);
  }

  take(): Recording {
    if (!this.#pod) throw new Error("No new Pod has appeared.");
    const { metadata, spec } = this.#pod;
    return {
      creationTimestamp: metadata.creationTimestamp,
      spec: { initContainers: spec?.initContainers, containers: spec?.containers ?? [] },
      statuses: [...this.#statuses],
      endedAt: new Date().toISOString(),
    };
  }
}

/** Replaces one case in the fixture, so that `--only` can record one alone. */
export function writeRecording(name: string, recording: Recording & { node: string }): void {
  const all = { ...(existsSync(FIXTURE) && JSON.parse(readFileSync(FIXTURE, "utf8"))), [name]: recording };
  const sorted = Object.entries(all).sort(([a], [b]) => a.localeCompare(b));
  writeFileSync(FIXTURE, `${JSON.stringify(Object.fromEntries(sorted), undefined, 2)}\n`);
}

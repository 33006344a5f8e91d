import { APP, listReboots, type RebootStatus } from "../../functions/node-reboot/api.ts";
import { failedWith } from "../../functions/platform/kubernetes/errors.ts";
import { explain } from "../exit.ts";
import { plainEnv } from "../install/knative.ts";
import { listRunners } from "../install/runner.ts";
import type { Installation } from "../installation.ts";
import { ago, printTable, timestamp, warn } from "../output.ts";

// The reboots in progress, as `status` shows them.

/** Those that the user may read. node-reboot need not run beside config-watcher, and under `serve` has no Service. */
export async function readReboots({ kubernetes, home, namespace }: Installation): Promise<RebootStatus[]> {
  const installed = (await listRunners(kubernetes, APP)).flatMap(
    (runner) => plainEnv(runner).STATE_NAMESPACE || (runner.metadata.namespace ?? []),
  );
  const lists = [...new Set([home, namespace, ...installed])].map((place) =>
    listReboots(kubernetes, place).catch((error: unknown) => {
      if (!failedWith(error, "forbidden")) warn(`Reboots are left out. ${explain(error)}`);
      return [];
    }),
  );
  return (await Promise.all(lists)).flat();
}

export function toRebootRow(reboot: RebootStatus): object {
  return { ...reboot, since: timestamp(reboot.since) };
}

export function printReboots(reboots: RebootStatus[]): void {
  printTable(
    ["NODE", "REBOOT", "SINCE", "DETAIL"],
    reboots.map(({ node, step, since, needsAttention, message = "" }) => [
      node,
      { text: step, colour: needsAttention ? "red" : "yellow" },
      ago(since),
      message,
    ]),
  );
}

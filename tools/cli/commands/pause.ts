import { type DetachedPod, listDetached, reattachUnclaimed } from "../../../functions/config-watcher/api.ts";
import { count, listOf } from "../../../functions/platform/phrases.ts";
import { EXIT, type ExitCode, explain } from "../exit.ts";
import { findForCertain, type Installation } from "../installation.ts";
import type { Options } from "../options.ts";
import { printData, say, timestamp, warn } from "../output.ts";

interface Reattachment {
  reattached: Pick<DetachedPod, "namespace" | "name">[];
  problems: string[];
  /** A Pod is known to be detached still. */
  failed: boolean;
}

/** The emergency stop, and its release. */
export async function setPaused(paused: boolean, options: Options): Promise<ExitCode> {
  const installation = await findForCertain(options);
  const { state, home, service } = installation;
  const { pausedAt } = await state.updateInstall((install) => ({
    ...install,
    pausedAt: paused ? (install.pausedAt ?? Date.now()) : undefined,
  }));
  const { reattached, problems, failed } = await reattach(installation, paused ? scopeOf(installation) : []);

  const subject = service
    ? `the install in namespace ${home}`
    : `any function that keeps its records in namespace ${home} (no Service was found)`;
  if (options.output)
    printData(options.output, {
      namespace: home,
      paused,
      pausedAt: timestamp(pausedAt),
      ...(paused && { reattached, problems }),
    });
  else if (paused) {
    say(`Paused ${subject}. Changes stay pending until config-watcher resume.`);
    if (reattached.length > 0)
      say(`Reattached ${count(reattached.length, "Pod")}: ${listOf(reattached.map(({ name }) => name))}.`);
    say(
      "No further wave starts, but a step that is in flight, or a rollout that has begun, still finishes. If that step detaches a Pod, the function puts it back.",
    );
  } else say(`Resumed ${subject}. Pending restarts go on by the next sweep.`);
  for (const problem of problems) warn(problem);
  return failed ? EXIT.attention : EXIT.ok;
}

/** Undefined stands for every namespace. */
function scopeOf({ settings: { scope } }: Installation): (string | undefined)[] {
  return scope.everywhere ? [undefined] : [...new Set(scope.named)];
}

/** The stop is stored by now, so a failure here is reported and not thrown. */
async function reattach(
  installation: Installation,
  namespaces: (string | undefined)[],
): Promise<Reattachment> {
  const result: Reattachment = { reattached: [], problems: [], failed: false };
  for (const namespace of namespaces) {
    let found: DetachedPod[] = [];
    try {
      found = await listDetached(installation, namespace);
      const pods = found.length > 0 ? await reattachUnclaimed(installation, namespace, { all: true }) : [];
      result.reattached.push(...pods.map((pod) => ({ namespace: pod.namespace, name: pod.name })));
    } catch (error) {
      const task =
        found.length > 0
          ? `reattach all of ${listOf(found.map(({ name }) => name))}`
          : "look for detached Pods";
      result.problems.push(
        `Could not ${task}. ${explain(error)} A running function reattaches them by its next sweep.`,
      );
      result.failed ||= found.length > 0;
    }
  }
  return result;
}

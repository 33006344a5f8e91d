import { cancelRestart, isConfidential } from "../../functions/config-watcher/api.ts";
import { count, listOf } from "../../functions/platform/phrases.ts";
import { EXIT, type ExitCode, explain } from "../exit.ts";
import { whoAmI } from "../identity.ts";
import { findForCertain, whyOutOfScope, withSecrets } from "../installation.ts";
import { notFound } from "../inventory.ts";
import { formatName, type Options, parseName } from "../options.ts";
import { printData, say, warn } from "../output.ts";

export async function cancel(name: string, options: Options): Promise<ExitCode> {
  const named = parseName(name);
  const installation = await findForCertain(options);
  const ref = { ...named, namespace: installation.namespace };
  const problem = whyOutOfScope(installation, ref);
  if (problem) throw new Error(problem);
  const context = isConfidential(ref) ? await withSecrets(installation) : installation;

  const user = await whoAmI(context.kubernetes);
  const { exists, dropped, liftedShared, reattached, failures } = await cancelRestart(context, ref, user);
  if (!exists) throw notFound(ref);

  const problems = failures.map(({ task, error }) => `Could not ${task}. ${explain(error)}`);
  if (options.output) {
    const cancelled = dropped !== undefined;
    printData(options.output, { ...ref, cancelled, cancelledBy: dropped && user, reattached, problems });
  } else {
    const object = `${formatName(ref)} in ${ref.namespace}`;
    say(
      dropped ? `Cancelled the restart for ${object}, as ${user}.` : `No restart is pending for ${object}.`,
    );
    if (liftedShared)
      say("Its failure no longer holds the copies in other namespaces. They go on at the next sweep.");
    if (reattached.length > 0) say(`Reattached ${count(reattached.length, "Pod")}: ${listOf(reattached)}.`);
    if (dropped)
      say(
        "A step that is in flight, or a rollout that has begun, still finishes. Any new Pod reads the present content, so fix or revert it if it is bad.",
      );
  }
  for (const each of problems) warn(each);
  return problems.length > 0 ? EXIT.attention : EXIT.ok;
}

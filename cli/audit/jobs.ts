import { asksToFollow, OBJECT_KIND_NAMES, readsOf, RELOADER } from "../../functions/config-watcher/api.ts";
import { isObjectName } from "../../functions/platform/kubernetes/object-names.ts";
import { splitList } from "../../functions/platform/parsing.ts";
import { listOf } from "../../functions/platform/phrases.ts";
import { kindName } from "../doctor/placement.ts";
import { type Comparison, different, losing, SAME, type Use } from "./comparisons.ts";

/** For an annotation by which Reloader would run a CronJob or Job. */
export function compareJob(use: Use): Comparison {
  const { object, addJobs } = use;
  const isCronJob = kindName(object.kind) === "CronJob";
  if (object.suspended && !isCronJob)
    return { ...SAME, detail: "It is suspended, so this starts no Pod under either tool." };
  if (object.suspended && !asksToFollow(object.annotations, "runOnChange"))
    return losing(
      different(
        "Reloader starts a Job from it though it is suspended, and config-watcher leaves it alone.",
        'Add k8spatterns.io/runOnChange: "true" to it, and install with --jobs.',
      ),
    );
  const unread = object.suspended ? unreadNames(use) : [];
  if (unread.length > 0)
    return losing(
      different(
        `It is suspended, so it runs only for what its template reads, and not for ${listOf(unread)}.`,
        "Refer to that in its template, as a volume for instance.",
      ),
    );
  const theirs = isCronJob
    ? "Reloader starts a Job from it at each change, whatever its concurrencyPolicy."
    : "Reloader deletes it and creates it anew at each change, even while it runs.";
  if (addJobs)
    return losing(different(`${theirs} The install lacks --jobs, so it runs none.`, `${addJobs}.`));
  return different(
    `${theirs} With --jobs, config-watcher creates a new Job, deletes none, and waits for a running one.`,
  );
}

/** The entries of a `reload` list that the template does not refer to. */
function unreadNames({ object: { podSpec }, key, value }: Use): string[] {
  const kind = OBJECT_KIND_NAMES.find((each) => key === `${each.toLowerCase()}.${RELOADER}/reload`);
  return kind
    ? splitList(value).filter((name) => isObjectName(name) && !readsOf(podSpec, { kind, name }))
    : [];
}

import path from "node:path";

const SOURCE = path.resolve(import.meta.dirname, "../../functions/config-watcher/analyze");

/** One rule of config-watcher, broken. */
export interface Mutation {
  name: string;
  file: string;
  /** It must stand in that file exactly once. */
  text: string;
  replacement: string;
}

function mutation(name: string, file: string, text: string, replacement: string): Mutation {
  return { name, file: path.join(SOURCE, file), text, replacement };
}

function withoutGate(name: string, gate: string): Mutation {
  return mutation(name, "restart/gates/gates.ts", `\n  ${gate},`, "");
}

export const MUTATIONS: Mutation[] = [
  withoutGate("no canary", "canaryGate"),
  withoutGate("no shared canary", "sharedCanaryGate"),
  withoutGate("no halt", "haltGate"),
  withoutGate("no shared halt", "sharedHaltGate"),
  withoutGate("another object's halt holds nothing", "holdGate"),
  withoutGate("a failed pull holds no other workload", "startErrorGate"),
  withoutGate("no interval", "intervalGate"),
  withoutGate("no window", "windowGate"),
  withoutGate("no order", "orderGate"),
  withoutGate("a check Job holds only its own object", "checkGate"),
  withoutGate("no cap", "capGate"),
  withoutGate("no pause", "pauseGate"),
  mutation("two canaries", "restart/tally.ts", "passed + 1 - trying", "passed + 2 - trying"),
  mutation(
    "one failure is tolerated",
    "restart/tally.ts",
    "failed > maxFailures",
    "failed > maxFailures + 1",
  ),
  mutation("equals go by name", "restart/canary-order.ts", "      lastServed(workload),\n", ""),
  mutation(
    "claims are ignored",
    "workload/strategies/claims.ts",
    "stored?.[shortUid(pod)] ?? -Infinity",
    "-Infinity",
  ),
  mutation(
    "a wave is one Pod too large",
    "workload/strategies/waves.ts",
    "- Math.max(-surplus, leaving)",
    "+ 1 - Math.max(-surplus, leaving)",
  ),
  mutation(
    "a revert spares no Pod",
    "change/timeline.ts",
    "last === -1 ? since : since.slice(0, last + 1)",
    "since",
  ),
  mutation(
    "a revert spares every Pod",
    "change/timeline.ts",
    "last === -1 ? since : since.slice(0, last + 1)",
    "since.slice(0, 1)",
  ),
  mutation(
    "a version begins only when it is heard of",
    "change/next-version.ts",
    "? at : undefined",
    "? undefined : undefined",
  ),
  mutation("the past is never looked up", "change/past.ts", "isSame && isWrittenSince(seenAt) ?", "false ?"),
  mutation(
    "every key counts for a consumer",
    "pods/staleness.ts",
    "isConsumer ? reads.keys : []",
    "isConsumer ? undefined : []",
  ),
  mutation(
    "ignoreKeys is ignored",
    "change/fingerprint.ts",
    "  return { changed, isIgnored: !changed.some(([key]) => isKeyWatched(key, filter)) };",
    "  return { changed: undefined, isIgnored: false };",
  ),
  mutation(
    "only our own Pods are evidence",
    "workload/trial.ts",
    "if (!stored && !failure && !isTriedByOthers(workload))",
    "if (!stored && !failure)",
  ),
  mutation(
    "a failure goes with its Pod",
    "workload/trial.ts",
    '(before?.is === "failed" && !isCleared(workload, trial, now))',
    "false",
  ),
  mutation(
    "a failure goes with its workload",
    "workload/survey.ts",
    "(edit?.at ?? 0) <= trial.result.at",
    "false",
  ),
  mutation(
    "a failed trial is never tried again",
    "workload/trial.ts",
    "failure ? failed : withRetry(failed, workload, now)",
    "failed",
  ),
  mutation(
    "a canary never gives way",
    "workload/trial.ts",
    "stays ? Infinity : Math.max(trial.startedAt, firstPodAt) + TO_START",
    "Infinity",
  ),
  mutation(
    "a run of edits leaves no time to start",
    "workload/urgency.ts",
    "pod.createdAt + TO_FINISH_STARTING",
    "0",
  ),
  mutation(
    "a fix waits behind the Pods that it is for",
    "workload/urgency.ts",
    "...superseded.filter(isUrgent), ",
    "",
  ),
  mutation(
    "no workload was unhealthy before",
    "workload/phase.ts",
    "(trial?.unavailableBefore ?? unavailableBefore(workload, now)) > 0",
    "false",
  ),
  mutation(
    "minReady is ignored",
    "pods/availability.ts",
    "minReady === 0 ? 0 : pod.readySince + SECOND + minReady",
    "0",
  ),
  mutation("a slow start is a failure", "pods/start-up.ts", "Math.min(2 * usual, LONGEST)", "0"),
  mutation("every start gets 10 minutes", "pods/start-up.ts", "Math.min(2 * usual, LONGEST)", "LONGEST"),
  mutation("one exit is a failure", "../observe/pod-health.ts", "crashes >= 2", "crashes >= 1"),
  mutation(
    "auto surges at a tie",
    "workload/strategies/auto.ts",
    "|| a.bad - b.bad",
    "|| a.bad - b.bad || -1",
  ),
  mutation(
    "auto ignores the cost of a good value and a bad one",
    "workload/strategies/auto.ts",
    " || a.good - b.good || a.bad - b.bad",
    "",
  ),
  mutation(
    "auto trusts Ready without a probe",
    "workload/strategies/auto.ts",
    "provesNothing ? desired : rolled",
    "rolled",
  ),
  mutation(
    "a surge evicts ahead of its replacements",
    "workload/strategies/surge.ts",
    "detached: surplus + (spare ?? 0)",
    "detached: surplus + (spare ?? 0) + 1",
  ),
  mutation(
    "a surge detaches all that maxSurge allows",
    "workload/strategies/surge.ts",
    "? Infinity : maxUnavailableOf(workload, {})",
    "? Infinity : Infinity",
  ),
  mutation(
    "a surge waits for terminating Pods",
    "workload/strategies/surge.ts",
    "pods.filter(isDetached).length",
    "pods.filter((pod) => pod.detached).length",
  ),
  mutation(
    "a detached Pod keeps its ReplicaSet as an owner",
    "../act/detach.ts",
    '$patch: "delete"',
    "controller: false",
  ),
  mutation(
    "a workload that has no Pod for the moment is not followed",
    "workload/trial.ts",
    "return awaitsPods || ",
    "return ",
  ),
  mutation(
    "reload: any status is a refusal",
    "workload/strategies/reload-answers.ts",
    'reachesApp === "yes"',
    "reachesApp !== undefined",
  ),
  mutation(
    "reload: an unready app can refuse",
    "workload/strategies/reload-answers.ts",
    "return miss?.wasReady === true &&",
    "return miss !== undefined &&",
  ),
  mutation(
    "reload: a Pod that cannot is never restarted",
    "workload/strategies/reload-calls.ts",
    "last.at - since >= TO_RELOAD",
    "false",
  ),
  mutation(
    "reload: a slow call is repeated",
    "workload/strategies/reload-calls.ts",
    "calledAt <= now && now < lapsesAt",
    "false",
  ),
  mutation(
    "reload: the first Pod never gives way",
    "workload/strategies/reload-turns.ts",
    "if (endsAt > now)",
    "if (holder)",
  ),
  mutation(
    "reload: no Pod goes first",
    "workload/strategies/reload-turns.ts",
    "if (passed) return",
    "if (cleared) return",
  ),
  mutation(
    "reload: no Pod is left to a rollout",
    "workload/strategies/reload.ts",
    'allowed === "all" && rollingOut',
    "false",
  ),
  mutation(
    "reload: there is no second call",
    "workload/strategies/second-call.ts",
    'note?.state !== "reloaded" ||',
    "true ||",
  ),
  mutation(
    "undo: no compare-and-swap",
    "../act/revisions.ts",
    "{ metadata: { resourceVersion }, data",
    "{ data",
  ),
  mutation(
    "undo: the content is not saved first",
    "../act/revisions.ts",
    "await saveRevision(kubernetes, object, { by, to: digestOfObject(earlier) });",
    "",
  ),
  mutation("undo: it comes again and again", "undo/blame.ts", " ?? whyNotAgain(failure)", ""),
  mutation("undo: it comes unasked", "undo/blame.ts", "!undoOnFailure || ", ""),
  mutation("undo: it never comes", "undo/blame.ts", "failed.length <= (", "failed.length <= 9 + ("),
  mutation(
    "undo: a workload that was unhealthy before counts",
    "undo/blame.ts",
    "if (unhealthy) return",
    "if (false) return",
  ),
  mutation(
    "undo: later edits of other keys go too",
    "undo/blame.ts",
    "version.id !== newestOf(record).id",
    "false",
  ),
  mutation(
    "undo: a workload that has passed does not count",
    "undo/blame.ts",
    "if (hasPassed(record, plan, targets))",
    "if (false)",
  ),
  mutation("undo: a new template does not count", "undo/blame.ts", 'changed === "template"', "false"),
  mutation(
    "undo: another object's change does not count",
    "undo/blame.ts",
    "other && failed.includes(workload)",
    "false",
  ),
  mutation(
    "undo: another object's reverted change does not count",
    "workload/also-changed.ts",
    " || wasEdited(key)",
    "",
  ),
  mutation(
    "undo: it goes by old reads",
    "../act/undo.ts",
    "  const { ref } = detection.request;",
    "  const { ref } = detection.request; if (ref) return undo(context, ref, config, first.to);",
  ),
  mutation(
    "undo: content is kept before it has served",
    "../act/keep-revisions.ts",
    "const object = isProven\n",
    "const object = true\n",
  ),
  mutation(
    "undo: an edit that no record has yet does not count",
    "workload/also-changed.ts",
    "digestOfContent(content) !== newestOf(record).digest",
    "false",
  ),
  mutation("undo: a pause does not hold it", "undo/blame.ts", 'plan.outcome === "paused"', "false"),
];

import { formatDuration, MINUTE } from "../../platform/duration.ts";
import { formatSelector } from "../../platform/kubernetes/selector.ts";
import type { Config, Rules } from "../model.ts";
import type { ObjectRecord, Restart, State } from "../state/object-record.ts";
import { includesEdit, keysOf } from "./detect/changes.ts";
import type { Detection } from "./detect/detect-change.ts";
import { changedKeys, type Notice } from "./events.ts";
import { planGroup, type Step, type Verdict } from "./group-plan.ts";
import { advance, type Decision, finish, wait } from "./progress.ts";
import { dryRunNotice, nothingNotice } from "./restart-events.ts";
import { settle } from "./status.ts";
import { groupTargets, type Targets } from "./targets/groups.ts";
import { skipNotices } from "./targets/skips.ts";
import { appearanceCutoff, needsCutoff, takeCutoff, targetsKey } from "./targets/staleness.ts";

/** Everything that `act` does, and that `plan` and a dry run print. */
export interface Plan {
  /** To be stored before any step. Undefined to store nothing. */
  record: ObjectRecord | undefined;
  steps: Step[];
  verdicts: Verdict[];
  notices: Notice[];
  outcome: Exclude<Detection["outcome"], "changed"> | State | "completed";
  /** When to look again if no Pod changes first. Undefined if that can be left to the next sweep. */
  requeueAt: number | undefined;
}

/** Whether `analyze` needs to be shown the Pods. */
export function needsTargets({ record, policy }: Detection): boolean {
  return record?.restart !== undefined && record.goneAt === undefined && policy.problems.length === 0;
}

/** Decides what to do about one object. In place of its targets it takes the reason why they could not be read. */
export function analyze(
  detection: Detection,
  targets: Targets | Notice | undefined,
  rules: Rules,
  now: number,
): Plan {
  const { record, config, policy, stored, outcome } = detection;
  const invalid = policy.problems.slice(0, 5).map(invalidNotice);
  if (!record?.restart) {
    const isNews = record && !record.goneAt && record.resourceVersion !== stored.record?.resourceVersion;
    const notices = [...detection.notices, ...(isNews ? invalid : [])];
    return {
      record,
      steps: [],
      verdicts: [],
      notices,
      outcome: outcome === "changed" ? "unchanged" : outcome,
      requeueAt: undefined,
    };
  }
  const { restart } = record;
  const hold = (blockers: Notice[]): Plan => settle(detection, record, wait(restart, "held", blockers));
  if (!config || record.goneAt !== undefined) return hold([missingNotice(config)]);
  if (!targets) return hold(invalid);
  if ("reason" in targets) return hold([targets]);
  const cut = withCutoffs(restart, detection, config, targets, now);
  return settle(detection, record, decide(detection, cut, targets, rules, now));
}

function withCutoffs(
  restart: Restart,
  { policy }: Detection,
  config: Config,
  { pods, wholeNamespace }: Targets,
  now: number,
): Restart {
  const changes = restart.changes.map((change) => {
    if (!needsCutoff(change, policy)) return change;
    const cutoff = change.missingSince === undefined ? takeCutoff(pods, now) : appearanceCutoff(pods, config);
    return { ...change, cutoff: { ...cutoff, targets: wholeNamespace ? undefined : targetsKey(policy) } };
  });
  return { ...restart, changes };
}

function decide(
  { policy, install }: Detection,
  restart: Restart,
  targets: Targets,
  rules: Rules,
  now: number,
): Decision {
  const { groups, skips } = groupTargets(targets, restart, policy);
  const plans = groups.map((group) => planGroup(group, { targets, changes: restart.changes, policy, now }));
  const verdicts = [
    ...plans.flatMap((plan) => plan.verdicts),
    ...skips.map((skip): Verdict => ({ action: "skip", ...skip })),
  ];
  const remaining = groups.reduce((sum, { stale }) => sum + stale.length, 0);
  const begun = restart.startedAt !== undefined;
  const counted = begun ? restart : { ...restart, total: remaining, remaining };
  const isEdit = includesEdit(restart.changes);
  const selector = policy.podDeleteSelector;
  const unmatched =
    isEdit && !begun && selector && !targets.pods.some((pod) => pod.selected)
      ? [unmatchedNotice(formatSelector(selector))]
      : [];
  const keys = changedKeys(keysOf(restart.changes));
  const skipped = skipNotices(skips);

  if (!begun && groups.length === 0) {
    if (unmatched.length > 0) return wait(counted, "held", unmatched);
    // Most objects that WORKLOAD_ANNOTATIONS records concern no workload, and nobody asked to hear of them.
    const told = skips.length > 0 || (isEdit && (policy.annotated || restart.reported.length > 0));
    return {
      ...finish(counted, "NothingToRestart", told ? [...skipped, nothingNotice(keys, skips.length)] : []),
      verdicts,
    };
  }
  if (policy.paused || install.pausedAt !== undefined) {
    const remedy = policy.paused ? "Remove the paused annotation" : "Run config-watcher resume";
    const message = `${keys} The restart is owed, but paused. ${remedy} to let it go ahead.`;
    return { ...wait(counted, "paused", [{ reason: "RestartPaused", message }]), verdicts };
  }
  const delay = policy.restartDelay ?? rules.restartDelay;
  const dueAt = dueTime(restart, begun ? 0 : delay);
  if (now < dueAt) {
    const message = `${keys} The restart begins once there has been no edit for ${formatDuration(delay)}.`;
    const standing: Notice[] = delay > 0 && !begun ? [{ reason: "RestartDelayed", message }] : [];
    // A longer wait is not worth keeping an instance up for.
    return {
      ...wait(counted, "delayed", []),
      standing,
      verdicts,
      requeueAt: dueAt - now > 10 * MINUTE ? undefined : dueAt,
    };
  }
  if (policy.dryRun || rules.dryRun) {
    return { ...finish(counted, "DryRun", [...unmatched, ...skipped, dryRunNotice(keys, groups)]), verdicts };
  }
  const decision = advance(counted, plans, policy, now);
  return { ...decision, standing: [...unmatched, ...skipped, ...decision.standing], verdicts };
}

/** Edits put a restart off, but by no more than five delays, or a minute if that is longer. */
function dueTime({ firstEditAt, lastEditAt, changes }: Restart, delay: number): number {
  const quiet = delay === 0 ? 0 : Math.min(lastEditAt + delay, firstEditAt + Math.max(5 * delay, MINUTE));
  return Math.max(quiet, ...changes.map(({ cutoff }) => cutoff?.holdUntil ?? 0));
}

function invalidNotice(problem: string): Notice {
  return { reason: "InvalidAnnotation", message: `${problem} Changes stay owed until then.`, about: problem };
}

function unmatchedNotice(selector: string): Notice {
  const message = `The selector "${selector}" matches no Pod in this namespace. Compare it with kubectl get pods --show-labels. The change stays owed.`;
  return { reason: "NoMatchingPods", message, about: selector };
}

function missingNotice(config: Config | undefined): Notice {
  const message = config
    ? "A restart is owed, but the object is no longer watched. Annotate it again within a day to resume the restart."
    : "A restart is owed, but the object is gone, so new Pods could not start. Recreate it within a day to resume the restart.";
  return { reason: "ObjectMissing", message };
}

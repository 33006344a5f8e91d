import { formatSelector } from "../../platform/kubernetes/selector.ts";
import type { Config, Rules } from "../model.ts";
import { type Restart, stateOf } from "../state/object-record.ts";
import { includesEdit, keysOf } from "./detect/changes.ts";
import type { Detection } from "./detect/detect-change.ts";
import { changedKeys, type Event } from "./events.ts";
import { advance, type Decision, finish, wait } from "./progress.ts";
import { dryRunEvent, nothingEvent } from "./restart-events.ts";
import { onlyStore, type Plan, updateStatus } from "./status.ts";
import type { Verdict } from "./strategies/strategy.ts";
import { groupTargets, type Targets } from "./targets/groups.ts";
import { skipEvents } from "./targets/skips.ts";
import { withCutoffs } from "./targets/staleness.ts";
import { planWorkload } from "./workload-plan.ts";

/** Whether `analyze` needs to be shown the Pods. */
export function needsTargets({ record, policy }: Detection): boolean {
  return record?.restart !== undefined && record.goneAt === undefined && policy.problems.length === 0;
}

/** Decides what to do about one object. In place of its targets it takes the reason why they could not be read. */
export function analyze(
  detection: Detection,
  targets: Targets | Event | undefined,
  rules: Rules,
  now: number,
): Plan {
  const { record, config, policy, stored, outcome } = detection;
  const invalid = policy.problems.slice(0, 5).map(invalidEvent);
  if (!record?.restart) {
    const isNews = record && !record.goneAt && record.resourceVersion !== stored.record?.resourceVersion;
    const events = [...detection.events, ...(isNews ? invalid : [])];
    return onlyStore(record, events, outcome === "changed" ? "unchanged" : outcome);
  }
  const { restart } = record;
  const hold = (blockers: Event[]): Plan => updateStatus(detection, record, wait(restart, "held", blockers));
  if (!config || record.goneAt !== undefined) return hold([missingEvent(config)]);
  if (!targets) return hold(invalid);
  if ("reason" in targets) return hold([targets]);

  const cut = withCutoffs(restart, policy, config, targets, now);
  if (!targets.complete)
    return { ...onlyStore({ ...record, restart: cut }, detection.events, stateOf(cut)), requeueAt: now };
  return updateStatus(detection, record, decide(detection, cut, targets, rules, now));
}

/** When the next reconcile is due, going by what is already known: at once if it would have anything to do or tell. */
export function nextReconcileAt(
  detection: Detection,
  targets: Targets,
  rules: Rules,
  now: number,
): number | undefined {
  const restart = detection.record?.restart;
  if (!restart) return undefined;
  const { steps, events, outcome, requeueAt } = analyze(detection, targets, rules, now);
  return steps.length > 0 || events.length > 0 || outcome !== restart.state ? now : requeueAt;
}

function decide(
  detection: Detection,
  restart: Restart,
  targets: Targets,
  rules: Rules,
  now: number,
): Decision {
  const { request, policy, install, config } = detection;
  const { groups, skips } = groupTargets(request.ref, targets, restart, policy);
  const remaining = groups.reduce((sum, { stale }) => sum + stale.length, 0);
  const begun = restart.startedAt !== undefined;
  const counted = begun ? restart : { ...restart, total: remaining, remaining };
  const identified = { ...counted, id: restart.id ?? restart.changes[0]?.id };
  const plans = groups.map((group) =>
    planWorkload(group, { restart: identified, policy, install, rules }, now),
  );
  const verdicts = [
    ...plans.flatMap((plan) => plan.verdicts),
    ...skips.map((skip): Verdict => ({ action: "skip", ...skip })),
  ];

  const isEdit = includesEdit(restart.changes);
  const selector = policy.podDeleteSelector;
  const isUnmatched = isEdit && !begun && selector && !targets.pods.some((pod) => pod.selected);
  const unmatched = isUnmatched ? [unmatchedEvent(formatSelector(selector))] : [];
  const keys = changedKeys(keysOf(restart.changes));
  const skipped = skipEvents(skips);
  if (!begun && groups.length === 0) {
    if (isUnmatched) return wait(counted, "held", unmatched);
    // Most objects that WORKLOAD_ANNOTATIONS records concern no workload, and nobody asked to hear of them.
    const told = skips.length > 0 || (isEdit && (policy.annotated || restart.reported.length > 0));
    const events = told ? [...skipped, nothingEvent(keys, skips.length)] : [];
    return { ...finish(counted, "NothingToRestart", events), verdicts };
  }

  const gate = plans.find((plan) => plan.gate)?.gate;
  const waiting = gate ? [{ reason: gate.wait, message: gate.message }] : [];
  if (gate?.wait === "RestartPaused") return { ...wait(counted, "paused", waiting), verdicts };
  if (gate) return { ...wait(counted, "delayed", []), standing: waiting, verdicts, requeueAt: gate.until };
  if (policy.dryRun || rules.dryRun)
    return { ...finish(counted, "DryRun", [...unmatched, ...skipped, dryRunEvent(keys, groups)]), verdicts };

  const narrowed = targets.podSelector &&
    config && { selector: targets.podSelector, of: config.resourceVersion };
  const decision = advance({ ...identified, pods: narrowed || undefined }, plans, now);
  return { ...decision, standing: [...unmatched, ...skipped, ...decision.standing], verdicts };
}

function invalidEvent(problem: string): Event {
  return {
    reason: "InvalidAnnotation",
    message: `${problem} Changes stay pending until then.`,
    about: problem,
  };
}

function unmatchedEvent(selector: string): Event {
  const message = `The selector "${selector}" matches no Pod in this namespace. Compare it with kubectl get pods --show-labels. The change stays pending.`;
  return { reason: "NoMatchingPods", message, about: selector };
}

function missingEvent(config: Config | undefined): Event {
  const message = config
    ? "A restart is pending, but the object is no longer watched. Annotate it again within a day to resume the restart."
    : "A restart is pending, but the object is gone, so new Pods could not start. Recreate it within a day to resume the restart.";
  return { reason: "ObjectMissing", message };
}

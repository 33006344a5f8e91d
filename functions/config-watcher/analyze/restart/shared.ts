import { isDeepStrictEqual } from "node:util";
import { keyOf } from "../../../platform/kubernetes/resources.ts";
import type { Rules } from "../../model.ts";
import type { SharedRecord } from "../../state/shared-record.ts";
import type { Detection } from "../change/detect-change.ts";
import { availableAt } from "../pods/availability.ts";
import type { Reason } from "../report/reasons.ts";
import { STRATEGIES } from "../workload/strategies/strategies.ts";
import { triesContent } from "../workload/strategies/strategy.ts";
import { evidenceIn } from "../workload/trial.ts";
import { describeWorkload, type WorkloadRestart } from "../workload/workload-restart.ts";
import { mayBeCanary } from "./object-restart.ts";
import { ENOUGH_COPIES, isHalted, roomIn, tallyOfCopies } from "./tally.ts";
import type { WorkloadPlan } from "./workload-plan.ts";

// What one copy of a shared content tells the others.

/** These keep the record small. The halt needs no more failures than it tolerates. */
const MAX_WORKLOADS = 3;
const MAX_ENTRIES = 100;

/** The shared record as it should be, if that is not how it is. Unless it `isGoing`, no try begins, though one that has goes on. */
export function changedShared(
  { request, shared }: Detection,
  plans: WorkloadPlan[],
  { isGoing, ended }: { isGoing: boolean; ended?: Reason | undefined },
  now: number,
): SharedRecord | undefined {
  if (!shared) return undefined;
  const own = keyOf(request.ref);
  const judged = plans.filter(({ workload }) => STRATEGIES[workload.strategy].takesCanary);
  const workloads = judged.map(({ workload }) => workload);
  const { [own]: failed, ...failures } = shared.failures;
  const { [own]: since = now, ...trying } = shared.trying;

  // A failure outlasts a cancel. It ends once its workload has passed, or the copy's restart for this content has ended.
  const hasEnded = ended !== undefined && ended !== "DryRun";
  const cleared = workloads
    .filter(({ phase }) => phase === "passed" || phase === "done")
    .map(describeWorkload);
  const failing = [
    ...Object.entries(failed ?? {}).filter(([, name]) => !hasEnded && !cleared.includes(name)),
    ...workloads
      .filter(({ phase, wasUnhealthy }) => phase === "failed" && !wasUnhealthy)
      .map((workload) => [workload.uid, describeWorkload(workload)] as const),
  ];
  if (failing.length > 0 && Object.keys(failures).length < MAX_ENTRIES)
    failures[own] = Object.fromEntries([...new Map(failing)].slice(0, MAX_WORKLOADS));

  const isOpen = shared.proofs.length < ENOUGH_COPIES && !shared.proofs.includes(own);
  const proves =
    isOpen && failing.length === 0 && workloads.some((workload) => provesToOthers(workload, now));
  const isTrying = ({ workload, step, gate }: WorkloadPlan): boolean =>
    mayBeCanary(workload) &&
    (workload.phase === "trying" ||
      workload.phase === "passed" ||
      (isGoing && !gate && workload.phase !== "failed" && triesContent(step?.actions ?? [])));
  if (isOpen && !proves && !ended && judged.some(isTrying) && Object.keys(trying).length < MAX_ENTRIES)
    trying[own] = since;

  const next = { ...shared, trying, failures, proofs: proves ? [...shared.proofs, own] : shared.proofs };
  return isDeepStrictEqual(next, shared) ? undefined : { ...next, at: now };
}

/** Only the newest version proves the present content. A `minReady` counts for other namespaces only if it asks for more. */
function provesToOthers(workload: WorkloadRestart, now: number): boolean {
  const { trial, version, timeline } = workload;
  return (
    trial?.result?.is === "passed" &&
    version === timeline.pending.at(-1) &&
    evidenceIn(workload).some((pod) => availableAt(pod, workload, {}) <= now)
  );
}

/** How many of the waiting copies to wake, now that the record has gone from `before` to `after`, or one of them has left. */
export function copiesToWake(before: SharedRecord, after: SharedRecord, rules: Rules, now: number): number {
  const [was, is] = [
    tallyOfCopies(before, undefined, rules, now),
    tallyOfCopies(after, undefined, rules, now),
  ];
  // Each has to tell its own team of a halt, and of its end.
  if (isHalted(was) !== isHalted(is)) return Infinity;
  return isHalted(is) || was.passed === Infinity ? 0 : Math.max(0, roomIn(is));
}

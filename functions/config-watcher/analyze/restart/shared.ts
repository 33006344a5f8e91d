import { isDeepStrictEqual } from "node:util";
import { keyOf } from "../../../platform/kubernetes/resources.ts";
import type { Pod, Rules } from "../../model.ts";
import type { SharedRecord } from "../../state/shared-record.ts";
import type { Detection } from "../change/detect-change.ts";
import { availableAt } from "../pods/availability.ts";
import { readsContent } from "../pods/staleness.ts";
import { STRATEGIES } from "../workload/strategies/strategies.ts";
import { triesContent } from "../workload/strategies/strategy.ts";
import { describeWorkload, type WorkloadRestart } from "../workload/workload-restart.ts";
import { mayBeCanary } from "./object-restart.ts";
import { ENOUGH_PROOFS, isSharedHalted, roomIn } from "./shared-standing.ts";
import type { WorkloadPlan } from "./workload-plan.ts";

// What one copy of a shared content tells the others.

/** These keep the record small. The halt needs no more failures than it tolerates. */
const MAX_WORKLOADS = 3;
const MAX_ENTRIES = 100;

/** The shared record as it should be, if that is not how it is. `isGoing` is false behind a pause, a delay or a dry run. */
export function changedShared(
  { request, shared }: Detection,
  plans: WorkloadPlan[],
  isGoing: boolean,
  now: number,
): SharedRecord | undefined {
  if (!shared) return undefined;
  const own = keyOf(request.ref);
  const judged = plans.filter(({ member }) => STRATEGIES[member.strategy].takesCanary);
  const members = judged.map(({ member }) => member);
  const { [own]: failed, ...failures } = shared.failures;
  const { [own]: since = now, ...trying } = shared.trying;

  const recovered = members.filter(
    (member) =>
      member.phase !== "failing" &&
      (member.hasProof || (member.phase === "done" && !mayBeCanary(member) && member.tally)),
  );
  const failing = [
    ...Object.entries(failed ?? {}).filter(
      ([uid]) => !recovered.some(({ workload }) => workload?.uid === uid),
    ),
    ...members
      .filter(({ phase, wasUnhealthy }) => phase === "failing" && !wasUnhealthy)
      .map((member) => [member.workload?.uid ?? "", describeWorkload(member)] as const),
  ];
  if (failing.length > 0 && Object.keys(failures).length < MAX_ENTRIES)
    failures[own] = Object.fromEntries([...new Map(failing)].slice(0, MAX_WORKLOADS));

  const isOpen = shared.proofs.length < ENOUGH_PROOFS && !shared.proofs.includes(own);
  const proves = isOpen && failing.length === 0 && members.some((member) => provesToOthers(member, now));
  const isTrying = ({ member, step, gate }: WorkloadPlan): boolean =>
    mayBeCanary(member) &&
    (member.phase === "trying" ||
      member.phase === "proven" ||
      (!gate && member.phase !== "failing" && triesContent(step?.actions ?? [])));
  if (isOpen && !proves && isGoing && judged.some(isTrying) && Object.keys(trying).length < MAX_ENTRIES)
    trying[own] = since;

  const next = { ...shared, trying, failures, proofs: proves ? [...shared.proofs, own] : shared.proofs };
  return isDeepStrictEqual(next, shared) ? undefined : { ...next, at: now };
}

/** Only the newest change proves the present content. A `minReady` counts for other namespaces only if it asks for more. */
function provesToOthers(
  { hasProof, fresh, workload, policy, change, changes }: WorkloadRestart,
  now: number,
): boolean {
  const isAvailable = (pod: Pod): boolean =>
    readsContent(pod, policy) && availableAt(pod, workload, {}) <= now;
  return hasProof && change === changes.at(-1)?.id && fresh.some(isAvailable);
}

/** How many of the waiting copies to wake, now that the record has gone from `before` to `after`, or one of them has left. */
export function copiesToWake(before: SharedRecord, after: SharedRecord, rules: Rules, now: number): number {
  // Each has to tell its own team of a halt, and of its end.
  if (isSharedHalted(before, rules) !== isSharedHalted(after, rules)) return Infinity;
  return isSharedHalted(after, rules) || before.proofs.length >= ENOUGH_PROOFS
    ? 0
    : Math.max(0, roomIn(after, now));
}

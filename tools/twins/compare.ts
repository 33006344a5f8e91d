import type { Outcome } from "./outcome.ts";
import type { Situation } from "./situation.ts";

type Rule = (ours: Outcome, twin: Outcome, situation: Situation) => string | false;

const endsIfTheTwinDoes: Rule = (ours, twin, { twinBreaksBudget }) => {
  if (ours.ended || !twin.ended) return false;
  if (!twinBreaksBudget) return "The twin ended on the last content, and ours did not.";
  if (twin.fewestReady >= twin.budgeted) return "Ours did not end, and the twin did so within its budget.";
  const hasSaidWhy = ours.events.some(
    ({ type, reason, note }) => type === "Warning" && /budget/i.test(`${reason} ${note}`),
  );
  return !hasSaidWhy && "Ours waits for a budget, and no Warning says so.";
};

const keepsAsManyReady: Rule = (ours, twin) =>
  ours.fewestReady < twin.fewestReady &&
  `Ours fell to ${ours.fewestReady} Ready, and the twin only to ${twin.fewestReady}.`;

const leavesNoneDetached: Rule = ({ detached }) => detached > 0 && `Ours left ${detached} detached.`;

/** Only for those who come from Reloader. For the rest, `Available=False` is a stated limit of surge. */
const staysAvailable: Rule = (ours, twin, { reloader = false }) =>
  reloader &&
  twin.stayedAvailable &&
  !ours.stayedAvailable &&
  "Ours turned Available=False, and the twin did not.";

/** A twin that is stuck has yet to remove its broken Pods, so its count says nothing. */
const revertsAsCheaply: Rule = (ours, twin, { strategy }) =>
  strategy === "rollout" &&
  twin.reverted &&
  twin.ended &&
  ours.removed > twin.removed &&
  `Ours removed ${ours.removed} Pods, and the twin only ${twin.removed}.`;

const RULES = [endsIfTheTwinDoes, keepsAsManyReady, leavesNoneDetached, staysAvailable, revertsAsCheaply];

/** Each way in which ours did worse than its twin. */
export function compare(ours: Outcome, twin: Outcome, situation: Situation): string[] {
  return RULES.flatMap((rule) => rule(ours, twin, situation) || []);
}

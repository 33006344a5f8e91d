import type { Random } from "./random.ts";
import type { ObjectSpec, Schedule, Step, WorkloadSpec } from "./schedule.ts";

// Like reloads and Jobs, copies are laid over a finished schedule.

/** Seconds between two copies' writes. A replicator mostly makes them in one burst. */
const LAGS = [0, 0, 0, 0, 0, 0, 0, 1, 1, 5, 45, 200];

/** The first object gets a copy in each of some further namespaces, with one workload that reads it. */
export function withCopies(
  random: Random,
  schedule: Schedule,
  workloadOf: (name: string, object: ObjectSpec) => WorkloadSpec,
): Schedule {
  const [original] = schedule.objects;
  if (!original) throw new Error("A schedule has an object.");
  // Once seven copies have proved a content, the rest go together.
  const teams = Array.from({ length: random.chance(0.04) ? 8 : random.between(1, 3) }, (_, index) => {
    const namespace = `team-${index + 1}`;
    const copy = { name: `${original.name}-${index + 1}`, namespace, noCanary: random.maybe(0.05, [true]) };
    const workload = workloadOf(`app-${index + 1}`, copy);
    return { copy, workload: { ...workload, namespace, replicas: Math.min(workload.replicas ?? 1, 2) } };
  });
  const copies = teams.map(({ copy }) => copy);
  const scaled = new Map(schedule.workloads.map(({ name }) => [name, random.maybe(0.4, teams)?.workload]));
  const paused = random.pick([original, ...copies]).name;

  const steps = schedule.steps.flatMap((step): Step[] => {
    // A step and its undoing go to the same workload. Not every kind takes every budget.
    if ("workload" in step && step.do !== "budget")
      return [{ ...step, workload: scaled.get(step.workload)?.name ?? step.workload }];
    if (!("object" in step) || step.object !== original.name) return [step];
    if (step.do === "pause" || step.do === "resume") return [{ ...step, object: paused }];
    if (step.do !== "edit") return [{ ...step, object: random.pick([original, ...copies]).name }];
    const names = copies.map(({ name }) => name).toSpliced(random.between(0, copies.length), 0, step.object);
    return names.map((object, index) => ({
      ...step,
      object,
      after: index === 0 ? step.after : random.pick(LAGS),
      event: object === step.object ? step.event : random.maybe(0.1, ["lost", "late", "twice"]),
    }));
  });
  return {
    ...schedule,
    shared: original.name,
    sharedMaxFailures: random.maybe(0.1, [1]),
    objects: [...schedule.objects, ...copies],
    workloads: [...schedule.workloads, ...teams.map(({ workload }) => workload)],
    steps,
  };
}

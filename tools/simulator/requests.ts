import type { Random } from "./random.ts";
import type { Schedule, Step } from "./schedule.ts";

/** A team asks for a restart after some of the steps, and always after the first. */
export function withRequests(random: Random, schedule: Schedule): Schedule {
  const steps = schedule.steps.flatMap((step, index): Step[] => {
    if (index > 0 && random.chance(0.85)) return [step];
    const { name: object } = random.pick(schedule.objects);
    const event = random.maybe(0.2, ["lost", "late", "twice"]);
    return [step, { after: random.pick([0, 1, 5, 20, 60]), do: "restart", object, event }];
  });
  return { ...schedule, steps };
}

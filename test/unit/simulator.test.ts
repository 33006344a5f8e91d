import { load } from "js-yaml";
import { describe, expect, it } from "vitest";
import type { Check } from "../../tools/simulator/checks/violation.ts";
import type { Cluster } from "../../tools/simulator/cluster/cluster.ts";
import { scheduleOf } from "../../tools/simulator/generate.ts";
import { Installation } from "../../tools/simulator/installation.ts";
import { play } from "../../tools/simulator/play.ts";
import { runAll } from "../../tools/simulator/pool.ts";
import type { RestarterFactory, SourceEvent } from "../../tools/simulator/restarter.ts";
import type { Schedule, Step, WorkloadSpec } from "../../tools/simulator/schedule.ts";
import { shrink } from "../../tools/simulator/shrink.ts";
import { storyOf } from "../../tools/simulator/story.ts";
import { FAULTS, faultOf } from "../../tools/simulator/values.ts";

// Of the simulator itself. All of this holds whatever config-watcher makes of the harder schedules.

const SCHEDULES = Array.from({ length: 500 }, (_, index) => scheduleOf(index + 1));

function shop(steps: Step[], web: Partial<WorkloadSpec> = {}): Schedule {
  return {
    seed: 1,
    objects: [{ name: "settings" }],
    workloads: [
      { name: "api", reads: ["settings"], replicas: 3 },
      { name: "web", reads: ["settings"], replicas: 3, ...web },
    ],
    steps: [...steps, { after: 120, do: "wait" }],
  };
}

const edit = (value: string): Step => ({ after: 0, do: "edit", object: "settings", value });

async function traceOf(schedule: Schedule): Promise<string[]> {
  const lines: string[] = [];
  await play(schedule, { print: (line) => lines.push(line) });
  return lines;
}

describe("the schedules", () => {
  const steps = SCHEDULES.flatMap((schedule) => schedule.steps);
  const workloads = SCHEDULES.flatMap((schedule) => schedule.workloads);

  it("have every kind of step", () => {
    expect([...new Set(steps.map((step) => step.do))].toSorted().join(" ")).toBe(
      "blip budget cancel deletePod deleteWorkload edit kill label newImage pause refuse resume retire room scale wait",
    );
  });

  it("have every kind of value, and every fate of an event", () => {
    const edits = steps.filter((step) => step.do === "edit");
    expect(new Set(edits.map(({ value }) => faultOf(value)))).toEqual(new Set([undefined, ...FAULTS]));
    expect(new Set(edits.map(({ event }) => event))).toEqual(new Set([undefined, "lost", "late", "twice"]));
  });

  it("have every strategy and gate", () => {
    expect(new Set(workloads.map(({ strategy }) => strategy))).toEqual(
      new Set([undefined, "auto", "surge", "evict", "rollout", "delete"]),
    );
    const parts = [...SCHEDULES, ...SCHEDULES.flatMap(({ objects }) => objects), ...workloads];
    expect([...new Set(parts.flatMap((part) => Object.keys(part)))]).toEqual(
      expect.arrayContaining([
        "window",
        "interval",
        "order",
        "cap",
        "restartDelay",
        "noCanary",
        "maxFailures",
      ]),
    );
  });

  it("come back from their stories as they were", () => {
    const some = SCHEDULES.slice(0, 100);
    expect(some.map((schedule) => load(storyOf(schedule)))).toEqual(some);
  });
});

describe("a run", () => {
  it("is the same for the same seed, whatever was played before", async () => {
    const seeds = [1, 2, 3];
    const traces = new Map<number, string[]>();
    for (const seed of seeds) traces.set(seed, await traceOf(scheduleOf(seed)));
    for (const seed of seeds.toReversed()) expect(await traceOf(scheduleOf(seed))).toEqual(traces.get(seed));
    expect(traces.get(1)).not.toEqual(traces.get(2));
  });

  it("ends in a child process as it does here", async () => {
    const [result] = await runAll([{ seed: 4 }], 1);
    expect(result).toMatchObject(await play(scheduleOf(4)));
  });

  it.each(["auto", "evict", "rollout", "delete"] as const)(
    "passes a good edit under %s",
    async (strategy) => {
      const trace = await traceOf({ ...shop([edit("good-1")]), strategy });
      expect(trace.filter((line) => line.includes("FAILED"))).toEqual([]);
      expect(trace).toContainEqual(expect.stringContaining("RestartCompleted on ConfigMap settings"));
    },
  );
});

describe("shrinking", () => {
  it("leaves only what the failure needs", async () => {
    const fails = ({ workloads, steps }: Schedule): boolean =>
      workloads.some(({ window }) => window) && steps.some((step) => step.do === "cancel");
    const large = SCHEDULES.find((each) => fails(each) && each.workloads.length > 2);
    if (!large) throw new Error("No schedule has a window, a cancel and three workloads.");
    const { objects, workloads, steps } = await shrink(large, (each) => Promise.resolve(fails(each)));
    expect(objects).toHaveLength(1);
    expect(workloads).toEqual([{ name: expect.any(String), reads: expect.any(Array), window: true }]);
    expect(steps).toMatchObject([{ after: 0, do: "cancel" }]);
  });
});

type Misdeed = (cluster: Cluster) => void;

/** config-watcher, with a bug that strikes a while after the first update. */
function withBug(seconds: number, misdeed: Misdeed): RestarterFactory {
  return (cluster, ...rest) => {
    let hasStruck = false;
    return new (class extends Installation {
      override notify(event: SourceEvent): void {
        super.notify(event, undefined);
        if (event.cause !== "update" || hasStruck) return;
        hasStruck = true;
        cluster.clock.after(seconds * 1000, () => misdeed(cluster));
      }
    })(cluster, ...rest);
  };
}

const evict =
  (app: string, count: number): Misdeed =>
  ({ server, observers }) => {
    const pods = server.list("pods").filter(({ metadata }) => metadata.labels?.app === app);
    for (const pod of pods.slice(0, count)) {
      for (const observer of observers) observer.onEviction?.(pod, true, "restarter");
      server.delete("pods", pod.metadata.name, "restarter");
    }
  };

const tell =
  (type: string, reason: string, message: string): Misdeed =>
  ({ observers }) => {
    const involvedObject = { kind: "ConfigMap", name: "settings" };
    for (const observer of observers) observer.onEvent?.({ type, reason, message, involvedObject });
  };

const idle = (): void => undefined;
const asleep: RestarterFactory = () => ({
  notify: idle,
  setPaused: () => Promise.resolve(),
  cancel: () => Promise.resolve(),
  killAfter: idle,
  refuse: idle,
  stop: idle,
});

describe("a broken restarter", () => {
  const rows: { name: string; schedule: Schedule; restarter: RestarterFactory; check: Check }[] = [
    { name: "does nothing", schedule: shop([edit("good-1")]), restarter: asleep, check: "change-lost" },
    {
      name: "evicts a Pod for a new label",
      schedule: shop([{ after: 0, do: "label", object: "settings" }]),
      restarter: withBug(5, evict("web", 1)),
      check: "needless-restart",
    },
    {
      name: "evicts a Pod under a pause",
      schedule: shop([{ after: 0, do: "pause" }, edit("good-1")]),
      restarter: withBug(30, evict("web", 1)),
      check: "pause-ignored",
    },
    {
      name: "evicts a Pod outside its window",
      schedule: shop([edit("good-1")], { window: true }),
      restarter: withBug(30, evict("web", 1)),
      check: "gate-passed",
    },
    {
      name: "evicts all of a workload's Pods at once",
      schedule: shop([edit("good-1")], { window: true }),
      restarter: withBug(30, evict("web", 3)),
      check: "too-few-ready",
    },
    {
      name: "takes an unproven value to a second workload",
      schedule: shop([edit("unready-1")], { order: 1 }),
      restarter: withBug(15, evict("web", 1)),
      check: "second-canary",
    },
    {
      name: "takes a value that has failed to a second workload",
      schedule: shop([edit("crash-1")], { order: 1 }),
      restarter: withBug(60, evict("web", 1)),
      check: "halt-ignored",
    },
    {
      name: "evicts a Pod whose key is missing",
      schedule: shop([edit("missing-1")], { order: 1 }),
      restarter: withBug(30, evict("web", 1)),
      check: "missing-key",
    },
    {
      name: "blames a good value",
      schedule: shop([edit("good-1")]),
      restarter: withBug(5, tell("Warning", "ReplacementFailing", "A new Pod of web is failing.")),
      check: "good-pod-blamed",
    },
    {
      name: "calls a halted restart complete",
      schedule: shop([edit("crash-1")], { order: 1 }),
      restarter: withBug(90, tell("Normal", "RestartCompleted", "All Pods hold the new content.")),
      check: "completed-while-failing",
    },
  ];

  it.each(rows)("that $name fails $check", async ({ schedule, restarter, check }) => {
    const { violations } = await play(schedule, { restarter });
    expect(violations.map((violation) => violation.check)).toContain(check);
  });
});

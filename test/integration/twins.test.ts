import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { report } from "../../tools/twins/report.ts";
import { type Rig, startRig } from "../../tools/twins/rig.ts";
import { type Result, runSituation } from "../../tools/twins/run.ts";
import { REGRESSIONS } from "../../tools/twins/table/regressions.ts";

let rig: Rig | undefined;
const results = new Map<string, Promise<Result>>();

// The shared cluster has no real scheduler. The rows mostly wait, so all begin here: Vitest would run four at a time.
beforeAll(async () => {
  rig = await startRig();
  for (const situation of REGRESSIONS) {
    results.set(situation.name, runSituation(rig, situation));
    // The wait for a Node is the longest, so that row sets up before the rest compete with it for the CPU.
    if (situation.nodes?.autoscaler) await sleep(4000);
  }
});

afterAll(() => rig?.stop());

test.for(REGRESSIONS.map(({ name }) => name))("no worse than a template patch, %s", async (name) => {
  const result = await results.get(name)!;
  expect(result.failures, report(result)).toEqual([]);
});

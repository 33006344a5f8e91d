import { setTimeout as sleep } from "node:timers/promises";
import type { ControlPlane } from "../cluster/control-plane.ts";
import { type Result, runSchedule } from "./run.ts";
import type { Schedule } from "./schedule.ts";

/** Runs schedules side by side, and kills the API server under them all just after their edits. */
export async function runAcrossApiRestart(
  controlPlane: ControlPlane,
  schedules: Schedule[],
): Promise<Result[]> {
  const interlude = {
    beforeEdits: barrier(schedules.length, () => Promise.resolve()),
    afterEdits: barrier(schedules.length, async () => {
      await sleep(300);
      await controlPlane.restartApiServer();
    }),
  };
  const results = await Promise.all(
    schedules.map((schedule) => runSchedule(controlPlane.access, schedule, interlude)),
  );
  for (const { struck } of results) struck.set("API server restart", 1);
  return results;
}

/** Holds its callers until all have come and `then` has run. */
function barrier(callers: number, then: () => Promise<void>): () => Promise<void> {
  let open = (): void => undefined;
  const passed = new Promise<void>((resolve) => (open = resolve)).then(then);
  return () => {
    if (--callers === 0) open();
    return passed;
  };
}

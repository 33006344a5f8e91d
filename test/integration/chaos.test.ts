import { expect, inject, test } from "vitest";
import { runAcrossApiRestart } from "../../tools/chaos/api-restart.ts";
import { runSchedule } from "../../tools/chaos/run.ts";
import { type Schedule, scheduleOf } from "../../tools/chaos/schedule.ts";
import { adminClient } from "../../tools/cluster/access.ts";
import { startControlPlane } from "../../tools/cluster/control-plane.ts";
import { startNode } from "../../tools/cluster/node.ts";

const calm: Schedule = {
  ...scheduleOf(1),
  kind: "Deployment",
  replicas: 4,
  maxUnavailable: 2,
  budget: false,
  edits: ["first"],
  instances: 1,
  unreliableSource: false,
  faultRate: 0,
  death: undefined,
  selfUrlUnreachable: false,
};

function expectSound({ violations, output }) {
  expect(violations, violations.length > 0 ? output : "").toEqual([]);
}

test.concurrent.each([1, 2, 3, 4, 5, 6])("the guarantees hold under seeded schedule %i", async (seed) => {
  expectSound(await runSchedule(inject("cluster"), scheduleOf(seed)));
});

test("the guarantees hold after kill -9 at each write of a restart", { timeout: 600_000 }, async () => {
  let kills = 0;
  // Goes on until it asks for a write that the restart no longer makes.
  for (let first = 1; kills === first - 1; first += 6) {
    const deaths = Array.from(
      { length: 6 },
      (_, index) => ({ write: first + index, signal: "SIGKILL", writeLands: true }) as const,
    );
    const results = await Promise.all(
      deaths.map((death) => runSchedule(inject("cluster"), { ...calm, death })),
    );
    results.forEach(expectSound);
    kills += results.filter(({ struck }) => struck.has("SIGKILL")).length;
  }
  // Two waves take at least two claims, four evictions and two records.
  expect(kills).toBeGreaterThanOrEqual(8);
});

test(
  "the guarantees hold across a restart of the API server",
  { timeout: 300_000 },
  async ({ onTestFinished }) => {
    const controlPlane = await startControlPlane();
    const node = await startNode(adminClient(controlPlane.access));
    onTestFinished(() => node.stop().then(() => controlPlane.stop()));
    (await runAcrossApiRestart(controlPlane, [{ ...calm, replicas: 8 }])).forEach(expectSound);
  },
);

import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { sleep } from "../../functions/platform/clock.ts";
import { FairLimit } from "../../functions/platform/kubernetes/fair-limit.ts";
import { FakeClock } from "../support/clock.ts";

test.each([
  { name: "a long line delays another flow by one task", flows: "aaaab", order: "aabaa" },
  { name: "flows take turns", flows: "aaabbcc", order: "aabcabc" },
])("$name", async ({ flows, order }) => {
  const limit = new FairLimit(1);
  const started = [];
  await Promise.all(flows.split("").map((flow) => limit.run(flow, async () => started.push(flow))));
  expect(started.join("")).toBe(order);
});

test("flows whose tasks hang leave places for another", async () => {
  const limit = new FairLimit(32);
  const running = { a: 0, b: 0 };
  for (const flow of ["a", "b"])
    for (let index = 0; index < 40; index++) void limit.run(flow, () => new Promise(() => running[flow]++));
  await setImmediate();
  expect(running).toEqual({ a: 24, b: 6 });
  expect(await limit.run("c", async () => "done")).toBe("done");
});

test("every task runs, in its flow's order and inside the limit, whichever fail", async () => {
  const tasks = fc.array(
    fc.record({ flow: fc.constantFrom("a", "b", "c"), takes: fc.nat(5), fails: fc.boolean() }),
  );
  await fc.assert(
    fc.asyncProperty(tasks, fc.integer({ min: 1, max: 4 }), async (all, atOnce) => {
      const [clock, limit] = [new FakeClock(), new FairLimit(atOnce)];
      // The second round shows that the first gave every place back.
      for (let round = 0; round < 2; round++) {
        const started = [];
        let [running, most] = [0, 0];
        const results = Promise.allSettled(
          all.map((task) =>
            limit.run(task.flow, async () => {
              started.push(task);
              most = Math.max(most, ++running);
              await sleep(clock, task.takes);
              running--;
              if (task.fails) throw new Error("failed");
            }),
          ),
        );
        await clock.advance(1000);
        const byFlow = (list) => list.toSorted((a, b) => a.flow.localeCompare(b.flow));
        expect(byFlow(started)).toEqual(byFlow(all));
        expect(most).toBeLessThanOrEqual(atOnce);
        expect(most).toBeGreaterThanOrEqual(Math.min(Math.ceil(0.75 * atOnce), all.length));
        expect((await results).map(({ status }) => status === "rejected")).toEqual(
          all.map(({ fails }) => fails),
        );
      }
    }),
    { seed: 1 },
  );
});

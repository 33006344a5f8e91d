import { Session as Inspector } from "node:inspector/promises";
import { expect, test } from "vitest";
import { WorkQueue } from "../../functions/platform/controller/queue.ts";
import { work } from "../support/builders.ts";
import { FakeClock } from "../support/clock.ts";

/** V8's own count of the calls in the queue and its heap, comparisons included. Unlike a time, it is exact. */
async function callsDuring(run: () => void): Promise<number> {
  const inspector = new Inspector();
  inspector.connect();
  try {
    await inspector.post("Profiler.enable");
    await inspector.post("Profiler.startPreciseCoverage", { callCount: true });
    run();
    const { result } = await inspector.post("Profiler.takePreciseCoverage");
    return result
      .filter(({ url }) => /\/functions\/platform\/|\/tinyqueue\//.test(url))
      .flatMap(({ functions }) => functions)
      .reduce((sum, { ranges }) => sum + ranges[0].count, 0);
  } finally {
    inspector.disconnect();
  }
}

/** Each object is run twice, with all that a worker and its pool ask in between. */
function drain(size: number, fieldsOf, takeOne) {
  const queue = new WorkQueue(new FakeClock());
  for (let index = 0; index < size; index++) {
    // 7919 is prime, so the times come in no order.
    const { namespace = "shop", ...fields } = { requeueAt: -((index * 7919) % size), ...fieldsOf(index) };
    queue.enqueue(work(`${namespace}/${index}`, fields));
  }
  const seen = new Set();
  let runs = 0;
  for (let item; (item = takeOne(queue)); runs++) {
    void queue.changed(queue.hasWorkDue ? 0 : 1000);
    queue.release(item, seen.has(item) ? undefined : item);
    seen.add(item);
  }
  expect(runs).toBe(2 * seen.size);
  expect(seen.size).toBeGreaterThanOrEqual(size / 2);
}

const take = (queue) => queue.take();

test.each([
  { name: "one namespace", fieldsOf: () => ({}), takeOne: take },
  { name: "a namespace each", fieldsOf: (index) => ({ namespace: `team-${index}` }), takeOne: take },
  { name: "waiting objects", fieldsOf: () => ({ waiting: true }), takeOne: take },
  {
    name: "past namespaces that are not due",
    fieldsOf: (index) => (index % 2 ? {} : { namespace: `team-${index}`, requeueAt: 9 }),
    takeOne: take,
  },
  { name: "by handing over", fieldsOf: () => ({}), takeOne: (queue) => queue.takeToHandOver() },
])("draining grows no faster than n log n: $name", async ({ fieldsOf, takeOne }) => {
  const [small, large] = [250, 2000];
  const few = await callsDuring(() => drain(small, fieldsOf, takeOne));
  const many = await callsDuring(() => drain(large, fieldsOf, takeOne));

  expect(few).toBeGreaterThan(small);
  // 8 times the objects may cost 11 times the calls. A scan for each would cost 64 times.
  expect(many / few).toBeLessThanOrEqual((large * Math.log(large)) / (small * Math.log(small)));
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { dueTime, type Item, LONGEST_WAIT, WorkQueue } from "../../functions/platform/controller/queue.ts";
import { Session } from "../../functions/platform/controller/session.ts";
import { work } from "../support/builders.ts";

/** The queue's order, said as simply as it can be: by sorting all the items, which are kept in order of arrival. */
class Reference {
  items: Item[] = [];
  turns: (string | undefined)[] = [];

  idle(evenIfCapped = false) {
    const isCapped = this.items.filter(({ state, waiting }) => waiting && state === "running").length >= 4;
    return this.items.filter(
      ({ state, waiting }) => state === "idle" && (evenIfCapped || !waiting || !isCapped),
    );
  }

  /** Those whose namespaces have less than their share of the workers. */
  takeable() {
    const running = this.items.filter(({ state }) => state === "running");
    return this.idle().filter((item) => {
      const held = running.filter(({ ref }) => ref.namespace === item.ref.namespace).length;
      return held === 0 || held < 3 * (32 - running.length);
    });
  }

  toTake(now): Item | undefined {
    const turnOf = ({ ref }) => this.turns.lastIndexOf(ref.namespace);
    return this.takeable()
      .filter((item) => dueTime(item) <= now)
      .sort((a, b) => +a.waiting - +b.waiting || turnOf(a) - turnOf(b) || dueTime(a) - dueTime(b))[0];
  }

  toHandOver(evenIfCapped): Item | undefined {
    return this.idle(evenIfCapped).sort((a, b) => +b.waiting - +a.waiting || dueTime(b) - dueTime(a))[0];
  }
}

/** The queue shows an item only as it is taken, so the reference keeps its own and applies the same rules. */
function play(steps) {
  let [now, timer] = [0, NaN];
  const queue = new WorkQueue({ now: () => now, after: (delay) => ((timer = now + delay), () => {}) });
  const reference = new Reference();
  const [taken, sessions] = [new Map<Item, Item>(), [] as [Session, Session][]];
  const find = ({ namespace, name }) =>
    reference.items.find(({ ref }) => ref.namespace === namespace && ref.name === name);

  function enqueue({ key, delay, waiting, holdsReads }, method = "enqueue") {
    const [real, session] = [1, 2].map(() => Object.assign(new Session(), { holdsReads }));
    sessions.push([real, session]);
    const { ref, requeueAt } = work(key, { requeueAt: now + delay });
    queue[method]({ ref, requeueAt, waiting, session: real });
    let item = find(ref);
    if (method === "receive" && item?.state === "handingOver") {
      release(item, item);
      item = find(ref);
    }
    if (item) {
      item.waiting &&= waiting;
      item.dirty = item.state !== "idle";
      if (holdsReads) item.session = session;
      item.session.wakeAt(requeueAt);
    } else if (delay <= LONGEST_WAIT)
      reference.items.push({ ref, requeueAt, waiting, session, state: "idle", dirty: false } as Item);
  }

  function release(item, next) {
    const isWanted = item.dirty || next;
    const waiting = !item.dirty && next?.waiting === true;
    Object.assign(item, { waiting, requeueAt: next?.requeueAt ?? Infinity, state: "idle", dirty: false });
    taken.delete(item);
    if (!isWanted || dueTime(item) - now > LONGEST_WAIT)
      reference.items = reference.items.filter((each) => each !== item);
    if (reference.items.length === 0) reference.turns = [];
  }

  function took(real, expected, state) {
    expect(real?.ref).toEqual(expected?.ref);
    if (!expected) return;
    expected.state = state;
    taken.set(expected, real);
  }

  const actions = {
    enqueue: (step) => enqueue(step),
    receive: (step) => enqueue(step, "receive"),
    take() {
      const expected = reference.toTake(now);
      took(queue.take(), expected, "running");
      if (!expected) return;
      reference.turns.push(expected.ref.namespace);
      expected.session.wakeTime = Infinity;
    },
    handOver: ({ flag }) =>
      took(queue.takeToHandOver({ evenIfCapped: flag }), reference.toHandOver(flag), "handingOver"),
    release({ index, flag, delay, waiting }) {
      if (taken.size === 0) return;
      const [item, real] = [...taken][index % taken.size];
      const next = flag ? { requeueAt: now + delay, waiting } : undefined;
      queue.release(real, next);
      release(item, next);
    },
    // Any session, even one that has been replaced or whose object has left.
    wake: ({ index, delay }) =>
      sessions[index % sessions.length]?.forEach((each) => each.wakeAt(now + delay)),
    // A system clock can also be set back.
    tick: ({ delay }) => void (now += Math.min(delay, 5)),
  };

  for (const step of steps) {
    actions[step.action](step);
    void queue.changed(now + 100);
    expect({ size: queue.size, hasWorkDue: queue.hasWorkDue, timer }).toEqual({
      size: reference.items.length,
      hasWorkDue: reference.takeable().some((item) => !item.waiting && dueTime(item) <= now),
      timer: Math.min(now + 100, ...reference.takeable().map(dueTime)),
    });
  }
}

test.each([
  { name: "a few objects, so that the queue empties", names: 1, waiting: [true, false] },
  { name: "many objects", names: 8, waiting: [true, false] },
  {
    name: "objects that mostly wait, so that their cap binds",
    names: 20,
    waiting: [true, true, true, false],
  },
  {
    name: "most workers taken, so that a namespace's share binds",
    names: 8,
    waiting: [true, false],
    taken: 22,
  },
])("the order is that of a plain sort, with $name", ({ names, waiting, taken = 0 }) => {
  const step = fc.record({
    action: fc.constantFrom(
      ..."enqueue enqueue enqueue take take take release release receive handOver wake tick".split(" "),
    ),
    key: fc.tuple(fc.constantFrom("x", "y", "z"), fc.nat(names - 1)).map((parts) => parts.join("/")),
    delay: fc.constantFrom(-2, -1, 0, 0, 1, 2, 5, LONGEST_WAIT + 1),
    waiting: fc.constantFrom(...waiting),
    holdsReads: fc.boolean(),
    flag: fc.boolean(),
    index: fc.nat(1000),
  });
  const first = Array.from({ length: taken }, (_, index) => [
    { action: "enqueue", key: `x/first-${index}`, delay: 0, waiting: false },
    { action: "take" },
  ]).flat();
  fc.assert(
    fc.property(fc.array(step, { maxLength: 200, size: "max" }), (steps) => play([...first, ...steps])),
    { seed: 1, numRuns: 150 },
  );
});

import { expect } from "vitest";
import { changesIn } from "../../functions/config-watcher/state/event-facts.ts";
import { CANCEL_UP_TO } from "../../functions/config-watcher/api.ts";
import { MINUTE } from "../../functions/platform/duration.ts";
import { configMaps, ofKind } from "../../functions/platform/kubernetes/resources.ts";
import { createScratchNamespace } from "../../tools/cluster/namespace.ts";
import { until } from "../../tools/lab/until.ts";
import { CONSUMERS, deliverWithRetries, inBulk, PATIENCE, report, sized } from "../support/scale.ts";
import { Shop, test, times } from "../support/shop.ts";

/** One install, and teams that each have a copy of `webapp-config` and one replica that reads it. */
async function withCopies(open, count: number, { instances = 1, settings = {}, movableClock = false } = {}) {
  const home: Shop = await open({ components: ["cluster-wide"], start: false, movableClock });
  const teams = await inBulk(
    count,
    async () => new Shop(home.access, home.admin, await createScratchNamespace(home.admin, "team")),
  );
  const WATCH_NAMESPACE = teams.map(({ namespace }) => namespace).join();
  const running = await inBulk(instances, () =>
    home.start({ WATCH_NAMESPACE, SHARED_OBJECTS: "webapp-*", ...settings }),
  );
  await inBulk(count, async (index) => {
    const team = Object.assign(teams[index], { fn: running[index % instances], cleanups: home.cleanups });
    await team.webapp(CONSUMERS, { replicas: 1, obstacles: true });
  });
  const replicate = (message: string, some = teams) =>
    inBulk(some.length, async (index) => deliverWithRetries(some[index], await some[index].edit(message)));
  const outcomes = () => inBulk(count, (index) => teams[index].outcome());
  const recordOf = (team: Shop) => home.record("webapp-config", "ConfigMap", team.namespace);
  const untilAll = (what: string, holds, some = teams) =>
    until(
      what,
      async () => (await inBulk(some.length, (index) => recordOf(some[index]))).every(holds),
      PATIENCE,
    );
  return { home, teams, replicate, outcomes, untilAll };
}

const isHeldUp = (record) =>
  record?.restart?.blockers.some(({ reason }) => ["RestartHalted", "ReplacementFailing"].includes(reason));
const isDone = (record) => !record.restart && changesIn(record)[0]?.outcome === "RestartCompleted";
const UNTOUCHED = { content: ["one"], replaced: 0, fewestReady: 1 };
const lastOnes = (outcomes) => outcomes.toSorted((a, b) => a.replaced - b.replaced);

test(
  "a bad value in many copies reaches one workload, and its fix reaches all, across three instances",
  { timeout: 4 * PATIENCE },
  async ({ open }) => {
    for (const count of sized([9], [20, 200])) {
      const { home, teams, replicate, outcomes, untilAll } = await withCopies(open, count, { instances: 3 });
      const before = home.proxy.calls.length;

      await replicate("crash");
      await untilAll("every copy to halt", isHeldUp);
      const halted = await outcomes();
      expect(lastOnes(halted)).toEqual([
        ...times(count - 1, UNTOUCHED),
        { content: [], replaced: 1, fewestReady: 0 },
      ]);
      const [canary, other] = [1, 0].map(
        (replaced) => teams[halted.findIndex((each) => each.replaced === replaced)],
      );
      const { note } = await other.event("RestartHalted");
      expect(note).toContain("a workload of another namespace");
      expect(JSON.stringify(await other.events())).not.toContain(canary.namespace);
      const status = await home.command(
        `status webapp-config -n ${other.namespace} --state-namespace ${home.namespace}`,
      );
      expect(status.stdout).toContain(`Deployment webapp of namespace ${canary.namespace}`);

      await replicate("two");
      await untilAll("every copy to complete", isDone);
      report(
        `${count} copies: ${((home.proxy.calls.length - before) / count).toFixed(1)} calls each, for a bad value and its fix.`,
      );
      const fixed = { content: ["two"], fewestReady: 0 };
      expect(lastOnes(await outcomes())).toEqual([
        ...times(count - 1, { ...fixed, replaced: 1 }),
        { ...fixed, replaced: 2 },
      ]);
    }
  },
);

test("a failure holds a late copy, outlasts its team's cancel and its own copy, and ends with the administrator's cancel", async ({
  open,
}) => {
  const { home, teams, replicate, untilAll } = await withCopies(open, 2);
  const [first, late] = teams;
  await first.obstruct("webapp", "crash");
  await replicate("two", [first]);
  await untilAll("the failure", isHeldUp, [first]);
  const { metadata } = await first.annotate({ maxFailures: "100%" });
  await first.send(
    "update",
    await first.annotate({ [CANCEL_UP_TO]: `${metadata.uid}/${metadata.resourceVersion}` }),
  );
  await first.event("RestartCancelled");
  await first.admin.delete(configMaps(first.namespace, "webapp-config"));

  await replicate("two", [late]);
  await home.sweep();
  await late.event("RestartHalted");
  expect(await late.outcome()).toEqual(UNTOUCHED);

  const cancel = await home.command(
    `cancel webapp-config -n ${first.namespace} --state-namespace ${home.namespace}`,
  );
  expect(cancel).toMatchObject({ code: 0, stdout: expect.stringContaining("no longer holds the copies") });
  await home.sweep();
  await late.event("RestartCompleted");
  expect(await late.outcome()).toEqual({ content: ["two"], replaced: 1, fewestReady: 0 });
});

test("a paused copy holds up no other, and one whose canary shows nothing does so for 10 minutes", async ({
  open,
}) => {
  const { home, teams, replicate } = await withCopies(open, 3, { movableClock: true });
  const [paused, slow, last] = teams;
  await paused.annotate({ paused: "true" });
  await slow.obstruct("webapp", "pull");
  await replicate("two", [paused]);
  await paused.event("RestartPaused");
  await replicate("two", [slow]);
  await slow.podShowing("ContainerCreating");
  await replicate("two", [last]);
  await last.event("RestartQueued");
  expect(await last.outcome()).toEqual(UNTOUCHED);

  await home.skip(11 * MINUTE);

  await last.event("RestartCompleted");
  expect({ paused: await paused.outcome(), last: await last.outcome() }).toEqual({
    paused: UNTOUCHED,
    last: { content: ["two"], replaced: 1, fewestReady: 0 },
  });
});

test("a copy that is paused in the middle of its try keeps its place", async ({ open }) => {
  const { home, teams, replicate } = await withCopies(open, 2);
  const [first, second] = teams;
  await first.obstruct("webapp", "pull");
  await replicate("two", [first]);
  await first.podShowing("ContainerCreating");
  await first.annotate({ paused: "true" });
  await home.sweep();
  await first.event("RestartPaused");

  await replicate("two", [second]);

  await until("the second copy to wait or begin", async () =>
    (await second.reasons()).some((reason) => ["RestartQueued", "RestartStarted"].includes(reason)),
  );
  await second.linger();
  expect(await second.outcome()).toEqual(UNTOUCHED);
});

test("SHARED_MAX_FAILURES lets a second copy try", async ({ open }) => {
  const { replicate, outcomes, untilAll } = await withCopies(open, 4, {
    settings: { SHARED_MAX_FAILURES: "1" },
  });
  await replicate("crash");
  await untilAll("every copy to halt", isHeldUp);
  expect(lastOnes(await outcomes())).toEqual([
    ...times(2, UNTOUCHED),
    ...times(2, { content: [], replaced: 1, fewestReady: 0 }),
  ]);
});

test("a slot is given back after 10 minutes when its namespace has lost its RoleBinding", async ({
  open,
}) => {
  const [home, team] = [await open({ start: false, movableClock: true }), await open({ start: false })];
  const binding = ofKind<any>("rbac.authorization.k8s.io/v1", "RoleBinding")(
    team.namespace,
    "config-watcher",
  );
  await home.admin.patch(binding, {
    subjects: [{ kind: "ServiceAccount", name: "config-watcher", namespace: home.namespace }],
  });
  team.fn = await home.start({
    WATCH_NAMESPACE: `${home.namespace},${team.namespace}`,
    MAX_CONCURRENT_RESTARTS: "1",
  });
  await team.webapp({}, { replicas: 1, obstacles: true });
  await team.obstruct("webapp", "pull");
  await home.webapp({}, { replicas: 1 });
  await team.change("two");
  await team.podShowing("ContainerCreating");
  await home.change("two");
  await home.event("RestartQueued");
  await home.fn.kill();
  await home.admin.delete(binding);
  await home.start({ WATCH_NAMESPACE: `${home.namespace},${team.namespace}`, MAX_CONCURRENT_RESTARTS: "1" });

  await home.skip(11 * MINUTE);

  await home.event("RestartCompleted");
  expect(await home.outcome()).toEqual({ content: ["two"], replaced: 1, fewestReady: 0 });
});

import { MINUTE, SECOND } from "../../functions/platform/duration.ts";
import { configMaps } from "../../functions/platform/kubernetes/resources.ts";
import { createScratchNamespace, namespaces } from "../../tools/cluster/namespace.ts";
import { isReady } from "../../tools/cluster/pod-status.ts";
import { until } from "../../tools/lab/until.ts";
import { setQuota } from "../support/quota.ts";
import { Shop, test } from "../support/shop.ts";

// A workload's new Pods are evidence about the content that they hold, whoever made them.

const settings = { RESTART_STRATEGY: "evict" };
const CONSUMERS = { podDeleteSelector: null, restartConsumers: "true" };
const UNTOUCHED = { content: ["one"], replaced: 0, fewestReady: 1 };
const RESTARTED = { content: ["two"], replaced: 1, fewestReady: 0 };
const DOWN = { content: [], replaced: 1, fewestReady: 0 };
/** Far less than the minutes that a workload would wait by mistake. */
const SOON = { timeout: 30 * SECOND };

/** A release brings a bad value and a new template for `api`, whose own rollout comes within the delay. Resolves to the gate's exit code. */
async function releaseBadValue(shop: Shop, otherApps = {}) {
  await shop.send("add", await shop.createConfig({ ...CONSUMERS, restartDelay: "1m" }));
  await shop.apps({ api: { replicas: 1, spec: { strategy: { type: "Recreate" } } }, ...otherApps });
  await shop.change("crash");
  const { spec } = (await shop.admin.get(shop.app("Deployment", "api")))!;
  const containers = [{ ...spec.template.spec.containers[0], image: "webapp:2" }];
  // The function has to see the moment between the old Pod and the new one, which is usually too short.
  await setQuota(shop, { hard: 1, used: 1 });
  await shop.admin.patch(shop.app("Deployment", "api"), { spec: { template: { spec: { containers } } } });
  await until("the old Pod to go", async () => (await shop.pods("api")).length === 0);
  await shop.linger(1000);
  await setQuota(shop, { hard: 9, used: 1 });
  await shop.podShowing("CrashLoopBackOff", "api");
  await shop.skip(MINUTE);
  return (await shop.command("status webapp-config --wait --fail-fast --timeout 30s")).code;
}

test("a bad value that a release's own rollout has tried fails the gate", async ({ open, expect }) => {
  const shop = await open({ settings, movableClock: true });

  const gate = await releaseBadValue(shop);

  expect({ gate, api: await shop.outcome("api") }).toEqual({ gate: 3, api: DOWN });
  expect(await shop.reasons()).toContain("ReplacementFailing");
});

test("a bad value that a release's own rollout has tried reaches no second workload", async ({
  open,
  expect,
}) => {
  const shop = await open({ settings, movableClock: true });

  const gate = await releaseBadValue(shop, { web: { replicas: 1 } });

  await shop.linger();
  expect({ gate, api: await shop.outcome("api"), web: await shop.outcome("web") }).toEqual({
    gate: 3,
    api: DOWN,
    web: UNTOUCHED,
  });
});

test("a good change goes on once the bad one that felled its canary is reverted, with the canary scaled to zero", async ({
  open,
  expect,
}) => {
  const shop = await open({ settings });
  for (const name of ["good", "bad"])
    await shop.send("add", await shop.createConfig(CONSUMERS, undefined, name));
  await shop.apps({
    api: { replicas: 1, config: "good", container: { envFrom: [{ configMapRef: { name: "bad" } }] } },
    web: { replicas: 1, config: "good" },
  });
  const edits = [await shop.edit("two", "good"), await shop.edit("crash", "bad")];
  for (const object of edits) await shop.send("update", object);
  await until("the good change to halt", async () =>
    (await shop.events("RestartHalted")).some(({ regarding }) => regarding?.name === "good"),
  );
  await shop.scale("api", 0);
  await shop.sweep();
  expect(await shop.outcome("web")).toEqual(UNTOUCHED);

  await shop.change("one", "bad");
  await shop.sweep();

  await expect.poll(() => shop.outcome("web"), SOON).toEqual(RESTARTED);
});

test("a deleted workload's failure stands until a key that it read is edited", async ({ open, expect }) => {
  const shop = await open({ settings });
  await shop.send("add", await shop.createConfig(CONSUMERS));
  await shop.apps({ api: { replicas: 1 } });
  await shop.change("crash");
  await shop.event("ReplacementFailing");
  await shop.admin.delete(shop.app("Deployment", "api"));
  await until("its Pod to go", async () => (await shop.pods("api")).length === 0);

  const address = configMaps(shop.namespace, "webapp-config");
  await shop.send("update", await shop.admin.patch(address, { data: { unread: "1" } }));

  const gate = (flags = "") => shop.command(`status webapp-config --wait --timeout 30s ${flags}`.trim());
  await shop.linger();
  expect((await gate("--fail-fast")).code).toBe(3);
  await shop.change("two");
  expect((await gate()).code).toBe(0);
});

test("each workload gets its turn when rotations come as fast as Pods start", async ({ open, expect }) => {
  const shop = await open({ settings });
  const names = ["a", "b", "c"];
  const startingPods = async () =>
    (await Promise.all(names.map((name) => shop.pods(name))))
      .flat()
      .filter((pod) => pod.status?.phase === "Running" && !isReady(pod));
  const startPodsUntil = (what: string, isDone: () => Promise<boolean>) =>
    until(what, async () => {
      for (const pod of await startingPods()) await shop.setPod(pod, "ready");
      return isDone();
    });
  const allHold = async (value: string) =>
    (await Promise.all(names.map((name) => shop.messages(name)))).every(([held]) => held === value);
  await shop.send("add", await shop.createConfig(CONSUMERS));
  // Their Pods turn Ready only when the test says so.
  await Promise.all([
    shop.apps(Object.fromEntries(names.map((name) => [name, { replicas: 1, startDelay: "1h" }]))),
    startPodsUntil("the first Pods", () => allHold("one")),
  ]);

  const ROTATIONS = 6;
  const served = new Set<string>();
  let starting: any[] = [];
  for (let rotation = 1; rotation <= ROTATIONS; rotation++) {
    await shop.change(`rotation ${rotation}`);
    const earlier = starting.map(({ metadata }) => metadata.uid);
    for (const pod of await startingPods())
      if (earlier.includes(pod.metadata.uid)) await shop.setPod(pod, "ready");
    for (const name of names)
      if ((await shop.messages(name)).some((held) => held !== "one")) served.add(name);
    starting = await until("the next Pod to start", async () => {
      const pods = await startingPods();
      return pods.length > 0 && pods;
    });
  }
  expect([...served].sort()).toEqual(names);

  await startPodsUntil("the last rotation to arrive", () => allHold(`rotation ${ROTATIONS}`));
  await shop.settled();
  const outcomes = await Promise.all(names.map((name) => shop.outcome(name)));
  // One Pod for each rotation, and then the last for the other two workloads.
  expect(outcomes.reduce((sum, { replaced }) => sum + replaced, 0)).toBeLessThanOrEqual(ROTATIONS + 2);
});

test("a copy goes on at the next sweep when the shared canary's namespace is deleted", async ({
  open,
  expect,
}) => {
  const home = await open({ components: ["cluster-wide"], settings, start: false });
  const canary = new Shop(home.access, home.admin, await createScratchNamespace(home.admin, "team"));
  const WATCH_NAMESPACE = `${home.namespace},${canary.namespace}`;
  canary.fn = await home.start({ WATCH_NAMESPACE, SHARED_OBJECTS: "webapp-config" });
  canary.cleanups = home.cleanups;
  await Promise.all([home, canary].map((shop) => shop.webapp(CONSUMERS, { replicas: 1, obstacles: true })));
  await canary.obstruct("webapp", "probe");
  await canary.change("two");
  await until("the canary to lose its Pod", async () => (await canary.outcome()).replaced === 1);
  await home.change("two");
  await home.event("RestartQueued");
  expect(await home.outcome()).toEqual(UNTOUCHED);

  await home.admin.delete(namespaces(canary.namespace));
  // The namespace's controller would take a minute over this.
  await home.admin.delete(configMaps(canary.namespace, "webapp-config"));
  await home.admin.delete(canary.app());
  await until("the canary's Pod to go", async () => (await canary.pods()).length === 0);
  await home.sweep();

  await expect.poll(() => home.outcome(), SOON).toEqual(RESTARTED);
});

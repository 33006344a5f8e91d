import { describe, expect, inject, test } from "vitest";
import { configMaps, ofKind, pods, secrets } from "../../functions/platform/kubernetes/resources.ts";
import { adminClient } from "../../tools/cluster/access.ts";
import { createScratchNamespace } from "../../tools/cluster/namespace.ts";
import { hashed, heldConfig, setPodState } from "../../tools/cluster/node.ts";
import { OBSTACLE_FROM, placeObstacle } from "../../tools/cluster/obstacles.ts";
import { isReady } from "../../tools/cluster/pod-status.ts";
import { trackPods } from "../../tools/cluster/ready-tracker.ts";

const kubernetes = adminClient(inject("cluster"));
const patience = { timeout: 30_000 };
const container = { name: "app", image: "app" };
const readsSettings = { containers: [{ ...container, envFrom: [{ configMapRef: { name: "settings" } }] }] };

async function scene(data?: Record<string, string>) {
  const namespace = await createScratchNamespace(kubernetes, "node");
  if (data) await kubernetes.create(configMaps(namespace), { metadata: { name: "settings" }, data });
  const read = async (name = "app") => (await kubernetes.get(pods(namespace, name)))!;
  return {
    namespace,
    read,
    create: (spec: any = readsSettings, annotations = {}, name = "app") =>
      kubernetes.create(pods(namespace), { metadata: { name, annotations }, spec }),
    ready: (name = "app") => expect.poll(async () => isReady(await read(name)), patience).toBe(true),
    waiting: async () => (await read()).status?.containerStatuses?.[0]?.state?.waiting,
  };
}

describe("the stand-in node", () => {
  test("gives a Pod what it references, as it stood at its start", async () => {
    const { namespace, create, read, ready } = await scene({ a: "1", b: "2" });
    const large = "x".repeat(500_000);
    await kubernetes.create(configMaps(namespace), {
      metadata: { name: "files" },
      data: { large, unused: "" },
    });
    await kubernetes.create(secrets(namespace), { metadata: { name: "db" }, stringData: { password: "pw" } });
    await create({
      initContainers: [
        { name: "init", image: "app", envFrom: [{ prefix: "X_", configMapRef: { name: "settings" } }] },
      ],
      containers: [
        {
          ...container,
          env: [
            { name: "PLAIN", value: "text" },
            { name: "PASSWORD", valueFrom: { secretKeyRef: { name: "db", key: "password" } } },
          ],
        },
      ],
      volumes: [
        { name: "absent", configMap: { name: "absent", optional: true } },
        {
          name: "files",
          projected: {
            sources: [{ configMap: { name: "files", items: [{ key: "large", path: "large" }] } }],
          },
        },
      ],
    });
    await ready();
    await kubernetes.patch(configMaps(namespace, "settings"), { data: { a: "new" } });
    await create(readsSettings, {}, "later");
    await ready("later");

    expect(heldConfig(await read())).toEqual({
      "configmap/settings/a": "1",
      "configmap/settings/b": "2",
      "configmap/files/large": hashed(large),
      "secret/db/password": hashed("pw"),
      "env/X_a": "1",
      "env/X_b": "2",
      "env/PLAIN": "text",
      "env/PASSWORD": hashed("pw"),
    });
    expect(heldConfig(await read("later"))).toMatchObject({ "env/a": "new" });
  });

  test("keeps a Pod Pending until its ConfigMap appears", async () => {
    const { namespace, create, read, ready, waiting } = await scene();
    await create();
    await expect.poll(waiting, patience).toMatchObject({ message: 'configmap "settings" not found' });
    expect((await read()).status?.phase).toBe("Pending");
    expect(heldConfig(await read())).toBeUndefined();
    await kubernetes.create(configMaps(namespace), { metadata: { name: "settings" }, data: { a: "1" } });
    await ready();
  });

  test.for([
    { value: "crash", readyCounts: [0] },
    { value: "crash-later", readyCounts: [0, 1, 0] },
  ])("crashes a Pod that holds $value", async ({ value, readyCounts }) => {
    const { namespace, create, read, waiting } = await scene({ value });
    const tracker = await trackPods(kubernetes, namespace);
    await create();
    await expect.poll(waiting, patience).toMatchObject({ reason: "CrashLoopBackOff" });
    await expect.poll(() => tracker.samples.map(({ ready }) => ready), patience).toEqual(readyCounts);
    await tracker.stop();
    expect((await read()).status?.containerStatuses).toMatchObject([
      { restartCount: 1, lastState: { terminated: { exitCode: 1 } } },
    ]);
  });

  test("holds a Pod back by its delays, and leaves an ignored one to the test", async () => {
    const { namespace, create, read, ready } = await scene({ a: "1" });
    const ignored = await create(readsSettings, { "stand-in.k8spatterns.io/ignore": "true" }, "ignored");
    await create(readsSettings, { "stand-in.k8spatterns.io/start-delay": "1h" }, "slow-start");
    await create(readsSettings, { "stand-in.k8spatterns.io/stop-delay": "1h" }, "slow-stop");
    await create();
    await Promise.all([ready(), ready("slow-stop")]);
    await kubernetes.delete(pods(namespace, "slow-stop"));
    await kubernetes.delete(pods(namespace, "app"));
    await expect.poll(() => read(), patience).toBeUndefined();

    expect((await read("slow-stop")).metadata.deletionTimestamp).toBeDefined();
    await expect.poll(async () => heldConfig(await read("slow-start")), patience).toBeDefined();
    expect(isReady(await read("slow-start"))).toBe(false);
    expect((await read("ignored")).status?.phase).toBe("Pending");
    expect(isReady(await setPodState(kubernetes, ignored, "ready"))).toBe(true);
    expect((await setPodState(kubernetes, ignored, "succeeded")).status?.phase).toBe("Succeeded");
  });

  const init = { initContainers: [{ name: "init", image: "app" }] };
  const waits = (reason) => [{ ready: false, started: false, state: { waiting: { reason } } }];
  const unmet = (type, reason) =>
    expect.arrayContaining([expect.objectContaining({ type, status: "False", reason })]);

  test.for([
    { obstacle: "no-node", status: { phase: "Pending", conditions: unmet("PodScheduled", "Unschedulable") } },
    { obstacle: "pull", status: { phase: "Pending", containerStatuses: waits("ContainerCreating") } },
    { obstacle: "failed-pull", status: { phase: "Pending", containerStatuses: waits("ImagePullBackOff") } },
    {
      obstacle: "failed-pull",
      spec: init,
      status: {
        initContainerStatuses: waits("ImagePullBackOff"),
        containerStatuses: waits("PodInitializing"),
      },
    },
    {
      obstacle: "init",
      spec: init,
      status: {
        phase: "Pending",
        conditions: unmet("Initialized", "ContainersNotInitialized"),
        initContainerStatuses: [{ state: { running: {} } }],
        containerStatuses: waits("PodInitializing"),
      },
    },
    {
      obstacle: "probe",
      spec: { containers: [{ ...container, startupProbe: { tcpSocket: { port: 8080 } } }] },
      status: { phase: "Running", containerStatuses: [{ started: false, state: { running: {} } }] },
    },
    {
      obstacle: "readiness-gate",
      spec: { readinessGates: [{ conditionType: "example.com/registered" }] },
      status: { conditions: unmet("Ready", "ReadinessGatesNotReady"), containerStatuses: [{ ready: true }] },
    },
  ] as any[])(
    "holds a Pod at the obstacle $obstacle until it is cleared",
    async ({ obstacle, spec, status }) => {
      const { namespace, create, read, ready } = await scene({ a: "1" });
      const clear = await placeObstacle(kubernetes, namespace, "obstacle", obstacle);
      await create({ ...readsSettings, ...spec }, { [OBSTACLE_FROM]: "obstacle" });
      await expect.poll(async () => (await read()).status, patience).toMatchObject(status);
      await clear();
      await ready();
    },
  );

  test("names no error for a volume that it cannot mount", async () => {
    const { create, waiting } = await scene();
    await create({ containers: [container], volumes: [{ name: "files", configMap: { name: "settings" } }] });
    await expect.poll(waiting, patience).toEqual({ reason: "ContainerCreating" });
  });

  test("moves only the times of what has changed when a running Pod turns Ready", async () => {
    const { create, read } = await scene({ value: "unready" });
    await create();
    await expect.poll(async () => (await read()).status?.phase, patience).toBe("Running");
    const long = "2020-01-01T00:00:00Z";
    const old = JSON.parse(JSON.stringify(await read()).replaceAll(/\d{4}-[\d-]+T[\d:]+Z/g, long));

    const { status } = await setPodState(kubernetes, old, "ready");

    const moved = status?.conditions?.filter(({ lastTransitionTime }) => lastTransitionTime !== long);
    expect(moved?.map(({ type }) => type)).toEqual(["Ready", "ContainersReady"]);
    expect(status?.containerStatuses).toMatchObject([{ state: { running: { startedAt: long } } }]);
  });

  test("crashes plain and native sidecars, and leaves the app running", async () => {
    const { create, read } = await scene({ value: "crash-sidecar-later" });
    await create({
      initContainers: [{ name: "native", image: "app", restartPolicy: "Always" }],
      containers: [...readsSettings.containers, { name: "plain", image: "app" }],
    });
    await expect
      .poll(async () => (await read()).status, patience)
      .toMatchObject({
        phase: "Running",
        conditions: unmet("Ready", "ContainersNotReady"),
        initContainerStatuses: waits("CrashLoopBackOff"),
        containerStatuses: [{ ready: true, restartCount: 0 }, ...waits("CrashLoopBackOff")],
      });
  });

  test("finds no node for a fourth Pod that repels the others, until one has gone", async () => {
    const { namespace, read, ready } = await scene();
    const labels = { app: "app" };
    const term = { topologyKey: "kubernetes.io/hostname", labelSelector: { matchLabels: labels } };
    const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
    const create = (name) =>
      kubernetes.create(pods(namespace), {
        metadata: { name, labels },
        spec: { containers: [container], affinity },
      });
    await Promise.all(["a", "b", "c"].map((name) => create(name).then(() => ready(name))));
    const freed = (await read("b")).spec?.nodeName;

    await create("d");
    await expect
      .poll(async () => (await read("d")).status?.conditions, patience)
      .toEqual(unmet("PodScheduled", "Unschedulable"));
    await kubernetes.delete(pods(namespace, "b"));

    await ready("d");
    expect((await read("d")).spec?.nodeName).toBe(freed);
  });

  test.for([
    { kind: "Deployment", size: { replicas: 3 } },
    { kind: "StatefulSet", size: { replicas: 3 } },
    { kind: "DaemonSet", size: {} },
  ])("lets a $kind replace a deleted Pod", async ({ kind, size }) => {
    const { namespace } = await scene({ a: "1" });
    const labels = { app: "app" };
    const spec = {
      ...size,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: readsSettings },
    };
    await kubernetes.create(ofKind("apps/v1", kind)(namespace), { metadata: { name: "app" }, spec });
    const readyPods = async () => (await kubernetes.list(pods(namespace))).filter(isReady);
    await expect.poll(readyPods, patience).toHaveLength(3);

    const tracker = await trackPods(kubernetes, namespace, "app=app");
    const [{ metadata }] = await readyPods();
    await kubernetes.delete(pods(namespace, metadata.name));
    await expect.poll(() => tracker.samples.map(({ ready }) => ready), patience).toEqual([3, 2, 3]);
    await tracker.stop();
    expect(tracker.fewestReady()).toBe(2);
    expect(tracker.removed()).toEqual([metadata.uid]);
    expect(tracker.created()).toHaveLength(1);
  });
});

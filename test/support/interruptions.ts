import { expect } from "vitest";
import { isReady } from "../../tools/cluster/pod-status.ts";
import type { PodTracker } from "../../tools/cluster/ready-tracker.ts";
import { until } from "../../tools/lab/until.ts";
import type { AppOptions } from "../../tools/lab/workloads.ts";
import type { Shop } from "./shop.ts";

// The states in which one release hands a restart to another. They are judged only by Pods, Events and
// released fields of the records, so that they hold for any release.

export const DETACHED = "k8spatterns.io/detached";

interface Outcome {
  /** Of the Ready Pods. */
  content: string[];
  replaced: number;
  fewestReady: number;
}

export interface Interruption {
  components?: string[];
  settings?: Record<string, string>;
  annotations?: Record<string, string>;
  /** Deployments, each with the ConfigMap that it reads. Those are edited in this order. */
  apps: (AppOptions & { name: string; config: string })[];
  /** What the ConfigMaps are changed to, from "one". */
  value: string;
  /** For each ConfigMap, the Event that shows that it has got there. */
  reachedAt: Record<string, string>;
  /** Of each ConfigMap's `restart`. Undefined if it has none. */
  records: Record<string, object | undefined>;
  /** How things stand at the hand-over, and must still stand after it. */
  held: Record<string, Outcome & { created: number; detached?: number }>;
  /** After the Pods have been let start, or a bad value has been changed to "two". */
  end: Record<string, Outcome>;
}

const config = "webapp-config";
/** Its Pods turn Ready only when the test says so, which holds a restart still for as long as it takes. */
const SLOW = { startDelay: "1h" };
const NEVER_FEWER = { spec: { strategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } } } };
const untouched = { content: ["one", "one"], replaced: 0, created: 0, fewestReady: 2 };
const oneGone = { content: ["one"], replaced: 1, created: 1, fewestReady: 1 };
const eachOnce = { content: ["two", "two"], replaced: 2, fewestReady: 1 };

const INTERRUPTIONS = {
  "at rest": {
    apps: [{ name: "web", config }],
    value: "two",
    reachedAt: { [config]: "RestartCompleted" },
    records: { [config]: undefined },
    held: { web: { ...eachOnce, created: 2 } },
    end: { web: eachOnce },
  },
  // All that 69d4908 has of a halt: a workload's waves stop at a replacement that fails.
  failing: {
    apps: [{ name: "web", config }],
    value: "crash",
    reachedAt: { [config]: "ReplacementFailing" },
    records: { [config]: { total: 2, remaining: 1 } },
    held: { web: oneGone },
    end: { web: { ...eachOnce, replaced: 3 } },
  },
  halted: {
    apps: [
      { name: "api", config },
      { name: "web", config },
    ],
    value: "crash",
    reachedAt: { [config]: "RestartHalted" },
    records: { [config]: { halted: true, total: 4, remaining: 3 } },
    held: { api: oneGone, web: untouched },
    end: { api: { ...eachOnce, replaced: 3 }, web: eachOnce },
  },
  queued: {
    settings: { MAX_CONCURRENT_RESTARTS: "1" },
    apps: [
      { name: "api", config: "api-config", ...SLOW },
      { name: "web", config },
    ],
    value: "two",
    reachedAt: { "api-config": "RestartStarted", [config]: "RestartQueued" },
    records: { "api-config": { state: "restarting" }, [config]: { state: "queued" } },
    held: { api: oneGone, web: untouched },
    end: { api: eachOnce, web: eachOnce },
  },
  "in mid-surge": {
    components: ["surge"],
    apps: [{ name: "web", config, ...SLOW, ...NEVER_FEWER }],
    value: "two",
    reachedAt: { [config]: "RestartStarted" },
    records: { [config]: { state: "restarting", surging: true } },
    held: { web: { ...untouched, created: 1, detached: 1 } },
    end: { web: { ...eachOnce, fewestReady: 2 } },
  },
  "in mid-rollout": {
    components: ["rollout"],
    annotations: { restartStrategy: "rollout" },
    apps: [{ name: "web", config, ...SLOW, ...NEVER_FEWER }],
    value: "two",
    reachedAt: { [config]: "RestartStarted" },
    records: { [config]: { state: "restarting" } },
    held: { web: { ...untouched, created: 1 } },
    end: { web: { ...eachOnce, fewestReady: 2 } },
  },
} satisfies Record<string, Interruption>;

/** One interruption, played in one namespace. */
export class Scene {
  readonly shop: Shop;
  readonly script: Interruption;
  readonly configs: string[];
  readonly trackers: Record<string, PodTracker> = {};
  /** Each app's Pods from before the change. */
  readonly originals: Record<string, any[]> = {};

  constructor(shop: Shop, script: Interruption) {
    this.shop = shop;
    this.script = script;
    this.configs = [...new Set(script.apps.map((app) => app.config))];
  }

  /** Makes the ConfigMaps and the Deployments, of two replicas each. No function runs yet. */
  static async open(open, name: string): Promise<Scene> {
    const script: Interruption = INTERRUPTIONS[name];
    const { components, settings, annotations, apps } = script;
    const shop: Shop = await open({ components, settings, start: false });
    const scene = new Scene(shop, script);
    for (const each of scene.configs)
      await shop.createConfig({ podDeleteSelector: `reads=${each}`, ...annotations }, undefined, each);
    await Promise.all([
      ...apps.map((app) => shop.createApp({ replicas: 2, podLabels: { reads: app.config }, ...app })),
      scene.#startPodsUntil("the first Pods", async () =>
        (await Promise.all(apps.map((app) => shop.messages(app.name)))).every(({ length }) => length === 2),
      ),
    ]);
    for (const app of apps) {
      scene.originals[app.name] = await shop.pods(app.name);
      scene.trackers[app.name] = await shop.track(app.name);
    }
    return scene;
  }

  /** Has the running instance get as far as the interruption, and kills it there. */
  async interrupt() {
    const { shop, script } = this;
    await shop.sweep();
    for (const name of this.configs) {
      await shop.change(script.value, name);
      await this.#event(script.reachedAt[name], name);
    }
    await this.untilHeld();
    await shop.fn.kill();
  }

  async untilHeld() {
    const isHeld = () =>
      this.#expectHeld()
        .then(() => true)
        .catch(() => false);
    // After a timeout, the difference says more than the timeout does.
    await until("the interruption", isHeld).catch(() => this.#expectHeld());
  }

  /** The running instance, which has taken over, moves nothing that was held, and then finishes the job. */
  async expectTakenOver() {
    const { shop, script } = this;
    const before = await shop.events();
    await this.#sweepAndLinger();
    await this.#expectHeld();
    const news = (await shop.events()).slice(before.length).map(({ reason }) => reason);
    expect(news).not.toContain("RestartCompleted");
    if (this.configs.every((name) => !script.records[name]))
      return expect(news).not.toContain("RestartStarted");

    if (script.value !== "two") await shop.change("two");
    await this.expectFinished(script.end);
  }

  /** Lets the new Pods start. */
  async expectFinished(ends: Interruption["end"]) {
    const { shop } = this;
    await this.#startPodsUntil("every restart to end", async () =>
      (await Promise.all(this.configs.map((name) => shop.record(name)))).every(
        (each) => each && !each.restart,
      ),
    );
    for (const name of this.configs) await this.#event("RestartCompleted", name);
    // A change that was taken for a new one would start again here.
    await this.#sweepAndLinger();
    for (const [app, end] of Object.entries(ends))
      expect(await this.#outcome(app), app).toEqual({ ...end, created: end.replaced, detached: 0 });
  }

  async #expectHeld() {
    for (const [app, held] of Object.entries(this.script.held))
      expect(await this.#outcome(app), app).toEqual({ detached: 0, ...held });
    for (const [name, restart] of Object.entries(this.script.records)) {
      const record = await this.shop.record(name);
      expect(record && { restart: record.restart }, name).toMatchObject({ restart });
    }
  }

  async #outcome(app: string) {
    const pods = this.trackers[app];
    return {
      content: await this.shop.messages(app),
      detached: (await this.shop.pods(app)).filter(({ metadata }) => metadata.labels?.[DETACHED]).length,
      replaced: pods.removed().length,
      created: pods.created().length,
      fewestReady: pods.fewestReady(),
    };
  }

  async #sweepAndLinger() {
    expect(await this.shop.sweep()).toMatchObject({ finished: true, failures: 0 });
    await this.shop.linger();
  }

  #event(reason: string, name: string) {
    return until(`${reason} on ${name}`, async () =>
      (await this.shop.events(reason)).some(({ regarding }) => regarding?.name === name),
    );
  }

  #startPodsUntil(what: string, isDone: () => Promise<boolean>) {
    const slow = this.script.apps.filter(({ startDelay }) => startDelay);
    return until(what, async () => {
      for (const { name } of slow)
        for (const pod of await this.shop.pods(name))
          if (pod.status?.phase === "Running" && !isReady(pod)) await this.shop.setPod(pod, "ready");
      return isDone();
    });
  }
}

/** The interruptions that each release can get into. */
export const INTERRUPTIONS_OF = {
  "69d4908": ["at rest", "failing"],
  "8cda5c6": ["at rest", "halted", "queued", "in mid-surge", "in mid-rollout"],
};

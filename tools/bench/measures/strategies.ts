import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../../functions/platform/duration.ts";
import { leases, ofKind, type Stored } from "../../../functions/platform/kubernetes/resources.ts";
import { count } from "../../../functions/platform/phrases.ts";
import { runKubectl } from "../../cli/install/kubectl.ts";
import { Tenant } from "../../lab/tenant.ts";
import { summary } from "../figures.ts";
import type { Measure } from "../measure.ts";
import {
  allReplaced,
  connectSource,
  type Course,
  expectHolding,
  followChange,
  secondsOf,
  settled,
  setUpApp,
} from "../restarts.ts";
import type { Rig } from "../rig.ts";
import { metIf, type Row } from "../row.ts";

const REPLICAS = 8;
/** A Deployment's default `maxUnavailable` is 25%. */
const BOUND = 6;
const ROLLOUT = "kubectl rollout restart";
const STRATEGIES = ["evict", ROLLOUT, "delete"] as const;

interface Trial {
  strategy: (typeof STRATEGIES)[number];
  good: Course[];
  bad: Course;
  leftBehind: string;
}

export const strategies: Measure = {
  name: "strategies",
  about: "evict beside kubectl rollout restart and delete, with the chart",
  section: "strategies",
  cluster: "light",
  async *run(rig) {
    const window = rig.size(10, 3);
    // Side by side, since each spends nearly all of its time waiting for Pods to start.
    const trials = await Promise.all(STRATEGIES.map((strategy) => tryOut(rig, strategy, window)));
    for (const { strategy, good, bad } of trials) {
      const typical = good.toSorted((a, b) => secondsOf(a) - secondsOf(b))[Math.floor(good.length / 2)];
      const series = { strategy, replicas: REPLICAS, seconds: window };
      if (typical) rig.chart.push({ ...series, configuration: "Good configuration", points: typical.points });
      rig.chart.push({ ...series, configuration: "Configuration that crashes the app", points: bad.points });
    }

    for (const { strategy, good, leftBehind } of trials) {
      const fewest = Math.min(...good.map(({ fewestReady }) => fewestReady));
      const result = `done in ${summary(good.map(secondsOf), "s")}; never under ${fewest} of ${REPLICAS} Ready`;
      yield judged(strategy, "good", `${result}; ${leftBehind}`, fewest);
    }
    for (const { strategy, bad } of trials) {
      const after = `after ${window} s, ${bad.points.at(-1)?.ready} Ready and ${count(bad.removed, "Pod")} removed`;
      yield judged(
        strategy,
        "bad",
        `never under ${bad.fewestReady} of ${REPLICAS} Ready; ${after}`,
        bad.fewestReady,
      );
    }
  },
};

function judged(strategy: Trial["strategy"], configuration: string, result: string, fewest: number): Row {
  const row = { what: `${strategy}, ${configuration} configuration`, result };
  return strategy === "evict"
    ? { ...row, target: `at least ${BOUND} Ready`, verdict: metIf(fewest >= BOUND) }
    : row;
}

async function tryOut(rig: Rig, strategy: Trial["strategy"], window: number): Promise<Trial> {
  const tenant = await Tenant.create(rig.access);
  const app = { replicas: REPLICAS, startDelay: rig.size("2s", "500ms") };
  if (strategy === ROLLOUT) {
    await tenant.createConfig();
    await tenant.createApp(app);
  } else {
    const fn = await rig.startFunction(tenant);
    await setUpApp(tenant, fn, { restartStrategy: strategy }, app);
    await connectSource(rig, tenant, fn);
  }
  async function change(message: string): Promise<Stored> {
    const edit = await tenant.edit(message);
    if (strategy === ROLLOUT) await rolloutRestart(tenant);
    return edit;
  }

  const good: Course[] = [];
  while (good.length < rig.size(3, 1)) {
    const message = randomUUID();
    const restart = async (): Promise<void> => {
      const edit = await change(message);
      if (strategy !== ROLLOUT) await settled(tenant, edit);
    };
    good.push(await followChange(rig, tenant, restart, allReplaced(REPLICAS)));
    await expectHolding(tenant, message, REPLICAS);
  }
  const leftBehind = `${count(good.length, "change")} left ${await leftovers(tenant)}`;
  const bad = await followChange(
    rig,
    tenant,
    () => change("crash"),
    () => sleep(window * SECOND),
  );
  return { strategy, good, bad, leftBehind };
}

function rolloutRestart({ access, namespace }: Tenant): Promise<string> {
  return runKubectl(access.kubectl, [
    `--kubeconfig=${access.kubeconfig}`,
    // Or kubectl would write to the user's ~/.kube.
    `--cache-dir=${access.directory}/kubectl-cache`,
    `--namespace=${namespace}`,
    "rollout",
    "restart",
    "deployment/webapp",
  ]);
}

async function leftovers({ admin, namespace }: Tenant): Promise<string> {
  const replicaSets = await admin.list(ofKind("apps/v1", "ReplicaSet")(namespace));
  const deployment = await admin.get(ofKind("apps/v1", "Deployment")(namespace, "webapp"));
  return [
    count(replicaSets.length - 1, "old ReplicaSet"),
    count((await admin.list(leases(namespace))).length, "Lease"),
    `the Deployment ${deployment?.metadata.generation === 1 ? "untouched" : "edited"}`,
  ].join(", ");
}

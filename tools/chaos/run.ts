import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../functions/platform/duration.ts";
import { messageOf } from "../../functions/platform/error-message.ts";
import type { ClusterAccess } from "../cluster/access.ts";
import { heldConfig } from "../cluster/held-config.ts";
import { namespaces } from "../cluster/namespace.ts";
import { isReady } from "../cluster/pod-status.ts";
import { type PodTracker, trackPods } from "../cluster/ready-tracker.ts";
import { pingRequest, type SourceRequest, sourceRequest } from "../cluster/source-request.ts";
import { Tenant } from "../lab/tenant.ts";
import { until } from "../lab/until.ts";
import { Fleet } from "./fleet.ts";
import { diceOf, type Schedule } from "./schedule.ts";

const CONFIGS = ["first", "second"] as const;
const STORM = 5 * SECOND;
const RECOVERY = 120 * SECOND;

export interface Result {
  schedule: Schedule;
  /** The guarantees that did not hold. */
  violations: string[];
  struck: Map<string, number>;
  output: string;
}

/** Lets the caller restart the API server while the Pods are being replaced. */
export interface Interlude {
  beforeEdits: () => Promise<void>;
  afterEdits: () => Promise<void>;
}

/** Edits under the schedule's faults, stops them, sends one sweep, and checks the guarantees. */
export async function runSchedule(
  access: ClusterAccess,
  schedule: Schedule,
  interlude?: Interlude,
): Promise<Result> {
  const tenant = await Tenant.create(access);
  const fleet = new Fleet(schedule);
  let tracker: PodTracker | undefined;
  try {
    await Promise.all([fleet.start(tenant), stock(tenant, schedule)]);
    await post(fleet.url(), pingRequest());
    tracker = await trackPods(tenant.admin, tenant.namespace);
    await interlude?.beforeEdits();

    fleet.stormy = true;
    const { newest, deliveries } = await edit(tenant, fleet, schedule);
    await Promise.all([interlude?.afterEdits(), sleep(STORM)]);
    await fleet.calm();
    await Promise.all(deliveries);
    await post(fleet.url(), pingRequest());

    const violations = await judge(tenant, schedule, tracker, newest);
    if (fleet.output().includes("SelfCallFailed") && schedule.selfUrlUnreachable)
      fleet.note("SELF_URL unreachable");
    return { schedule, violations, struck: fleet.struck, output: fleet.output() };
  } finally {
    await Promise.all([tracker?.stop(), fleet.stop()]);
    await tenant.admin.delete(namespaces(undefined, tenant.namespace));
  }
}

async function stock(tenant: Tenant, { kind, replicas, maxUnavailable, budget }: Schedule): Promise<void> {
  for (const name of CONFIGS)
    await tenant.createConfig({ maxUnavailable: String(maxUnavailable) }, { message: "original" }, name);
  const container = {
    env: CONFIGS.map((name) => ({ name, valueFrom: { configMapKeyRef: { name, key: "message" } } })),
  };
  await tenant.createApp({ kind, replicas, container, startDelay: "400ms" }, RECOVERY);
  if (!budget) return;
  const spec = { minAvailable: replicas - 1, selector: { matchLabels: { app: "webapp" } } };
  await tenant.create({
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata: { name: "webapp" },
    spec,
  });
}

async function edit(
  tenant: Tenant,
  fleet: Fleet,
  schedule: Schedule,
): Promise<{ newest: Map<string, string>; deliveries: Promise<unknown>[] }> {
  const dice = diceOf(`events ${schedule.seed}`);
  const newest = new Map<string, string>(CONFIGS.map((name) => [name, "original"]));
  const deliveries: Promise<unknown>[] = [];
  for (const [index, name] of schedule.edits.entries()) {
    if (index > 0) await sleep(dice.between(0, 800));
    newest.set(name, `edit ${index}`);
    const request = sourceRequest(
      "update",
      { apiVersion: "v1", kind: "ConfigMap", ...(await tenant.edit(`edit ${index}`, name)) },
      schedule.mode,
    );
    const copies = schedule.unreliableSource ? dice.pick([0, 1, 2, 3]) : 1;
    if (copies !== 1) fleet.note(copies === 0 ? "event dropped" : "event duplicated");
    for (let copy = 0; copy < copies; copy++) {
      const lateBy = schedule.unreliableSource ? dice.pick([0, 0, 500, 1500]) : 0;
      if (lateBy > 0) fleet.note("event late");
      deliveries.push(sleep(lateBy).then(() => post(fleet.url(), request)));
    }
  }
  return { newest, deliveries };
}

/** Once only: an event that fails is one more that was dropped. */
function post(url: string, { headers, body }: SourceRequest): Promise<unknown> {
  return fetch(url, { method: "POST", headers, body }).then((response) => response.arrayBuffer(), messageOf);
}

async function judge(
  tenant: Tenant,
  schedule: Schedule,
  tracker: PodTracker,
  newest: Map<string, string>,
): Promise<string[]> {
  const { replicas, maxUnavailable, budget, edits } = schedule;
  const violations: string[] = [];
  const hasConverged = async (): Promise<boolean> => {
    if (
      (await Promise.all(CONFIGS.map((name) => tenant.record(name)))).some(
        (record) => !record || record.restart,
      )
    )
      return false;
    const current = (await tenant.pods()).filter(
      (pod) => isReady(pod) && CONFIGS.every((name) => heldConfig(pod)?.[`env/${name}`] === newest.get(name)),
    );
    return current.length === replicas;
  };
  await until("every Pod to hold the newest content, with nothing owed", hasConverged, RECOVERY).catch(
    async (error: unknown) => {
      violations.push(
        `${messageOf(error)} Records: ${JSON.stringify(await Promise.all(CONFIGS.map((name) => tenant.record(name))))}`,
      );
    },
  );
  // Long enough for the tracker to catch up, and for a needless eviction to show.
  await sleep(SECOND);
  const removed = tracker.removed().length;
  if (removed > replicas * edits.length)
    violations.push(`${edits.length} edits replaced ${removed} Pods of ${replicas}.`);
  const bound = replicas - (budget ? 1 : maxUnavailable);
  if (tracker.fewestReady() < bound)
    violations.push(`Only ${tracker.fewestReady()} Pods were Ready, and ${bound} had to be.`);
  return violations;
}

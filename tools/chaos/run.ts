import { setTimeout as sleep } from "node:timers/promises";
import type { V1Pod } from "@kubernetes/client-node";
import pLimit from "p-limit";
import type { ObjectRecord } from "../../functions/config-watcher/state/object-record.ts";
import { SECOND } from "../../functions/platform/duration.ts";
import { messageOf } from "../../functions/platform/error-message.ts";
import type { Stored } from "../../functions/platform/kubernetes/resources.ts";
import type { ClusterAccess } from "../cluster/access.ts";
import { type PodTracker, trackPods } from "../cluster/ready-tracker.ts";
import { startReloadingApps } from "../lab/reloading-apps.ts";
import { Tenant } from "../lab/tenant.ts";
import { until } from "../lab/until.ts";
import { Editor } from "./editor.ts";
import { Fleet } from "./fleet.ts";
import { failProbe } from "./probe-failure.ts";
import { type Dice, diceOf, type Schedule } from "./schedule.ts";
import { AT_ONCE, BAD_VALUE, CONFIGS, createTeams, ORIGINAL, REFUSED_VALUE, stock } from "./stock.ts";
import { Witness } from "./witness.ts";

const STORM = 5 * SECOND;
/** A reload waits 5 s for the files of its first Pod, and 5 s for those of the rest. */
const RELOAD_STORM = 13 * SECOND;
/** The storm and the recovery last this much longer for each namespace that has a copy. */
const PER_COPY = SECOND;
const RECOVERY = 120 * SECOND;
/** A budget can count a StatefulSet's new Pod as the evicted one of that name for 2 minutes. Our next try is within 90 s. */
const BUDGET_LAG = 210 * SECOND;
/** How long the function waits for a call that is never answered. */
const HANG = 10 * SECOND;
const COMPONENTS = { evict: [], auto: ["surge"], rollout: ["rollout"], reload: ["reload"] };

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

interface Run {
  schedule: Schedule;
  dice: Dice;
  tenant: Tenant;
  /** The namespaces of the workloads. */
  teams: Tenant[];
  fleet: Fleet;
  editor: Editor;
  witness: Witness;
  violations: string[];
}

/**
 * Edits under the schedule's faults, stops them, sends one sweep, and checks the guarantees. The namespace goes
 * with the control plane, because deleting it takes calls for every type of resource.
 */
export async function runSchedule(
  access: ClusterAccess,
  schedule: Schedule,
  interlude?: Interlude,
): Promise<Result> {
  const tenant = await Tenant.create(access, [
    ...COMPONENTS[schedule.strategy],
    ...(schedule.shared ? ["cluster-wide"] : []),
  ]);
  const teams = await createTeams(tenant, schedule);
  const fleet = new Fleet(schedule);
  const editor = new Editor(teams, fleet, schedule);
  const reloading =
    schedule.strategy === "reload" ? await startReloadingApps(tenant.admin, tenant.namespace) : undefined;
  const witness = new Witness(schedule, reloading);
  const run: Run = {
    schedule,
    dice: diceOf(`run ${schedule.seed}`),
    tenant,
    teams,
    fleet,
    editor,
    witness,
    violations: [],
  };
  let tracker: PodTracker | undefined;
  try {
    await Promise.all([fleet.start(tenant, teams), stock(tenant, teams, schedule, reloading)]);
    await adopt(run);
    const namespace = schedule.shared ? undefined : tenant.namespace;
    tracker = await trackPods(tenant.admin, namespace, `chaos=${tenant.namespace}`, (pods) =>
      witness.see(pods),
    );
    await interlude?.beforeEdits();

    fleet.stormy = true;
    await (schedule.badValue ? breakAndMend(run) : edit(run));
    await Promise.all([interlude?.afterEdits(), weatherStorm(run)]);
    await fleet.calm();
    await editor.delivered();
    await editor.sweep();

    await awaitRecovery(run);
    if (fleet.output().includes("SelfCallFailed") && schedule.selfUrlUnreachable)
      fleet.note("SELF_URL unreachable");
    const violations = [...run.violations, ...witness.violations()];
    return { schedule, violations, struck: fleet.struck, output: fleet.output() };
  } finally {
    await Promise.all([tracker?.stop(), fleet.stop(), reloading?.stop()]);
  }
}

/** One sweep may run out of time before it has come to every namespace. */
async function adopt(run: Run): Promise<void> {
  const isAdopted = async (): Promise<boolean> => {
    await run.editor.sweep();
    return (await recordsOf(run)).every(Boolean);
  };
  await until("every ConfigMap to have a record", isAdopted, RECOVERY);
}

async function edit(run: Run): Promise<void> {
  const { schedule, dice, editor } = run;
  for (const [index, name] of schedule.edits.entries()) {
    if (index > 0) await sleep(dice.between(0, 800));
    await editor.edit(name, `edit ${index}`);
  }
  if (!schedule.probeFailures) return;
  await sleep(dice.between(0, 1500));
  await failProbes(run, 1);
}

async function breakAndMend(run: Run): Promise<void> {
  const { schedule, editor, fleet, witness, violations } = run;
  witness.isContentBad = true;
  await editor.edit("first", schedule.strategy === "reload" ? REFUSED_VALUE : BAD_VALUE);
  const editedAt = Date.now();
  // The faults are still on, and a seed can make 15 of the first 90 calls hang.
  const deadline = (): number =>
    editedAt + RECOVERY + Math.min(HANG * (fleet.struck.get("call hang") ?? 0), 2 * RECOVERY);
  // The event may have been dropped, or have died with an instance.
  while (!(await holdsWithin(3 * SECOND, () => witness.hasSeenFailure())) && Date.now() < deadline())
    void editor.sweep();
  if (!witness.hasSeenFailure()) violations.push("The bad value was never tried on a Pod.");
  // Every copy gets its chance to go wrong.
  const isKnownToAll = async (): Promise<boolean> =>
    (await recordsOf(run, ["first"])).every((record) => record?.restart);
  if (schedule.shared)
    while (!(await holdsWithin(3 * SECOND, isKnownToAll)) && Date.now() < deadline()) void editor.sweep();
  if (schedule.probeFailures) await failProbes(run, Infinity);
  // Time for the bad value to spread, if it is going to.
  await sleep(1.5 * SECOND);
  witness.isContentBad = false;
  await editor.edit("first", schedule.badValue === "revert" ? ORIGINAL : "fixed");
}

async function failProbes({ schedule, dice, tenant, fleet, witness }: Run, most: number): Promise<void> {
  // In its own rollout, a DaemonSet replaces every old Pod that is not Ready, however many new ones are failing.
  const isSpared = ({ metadata }: Stored<V1Pod>): boolean =>
    schedule.strategy === "rollout" &&
    witness.isContentBad &&
    metadata.ownerReferences?.[0]?.kind === "DaemonSet";
  const old = witness.oldPods(
    (pod) => !isSpared(pod) && CONFIGS.every((name) => witness.heldBy(pod, name) === ORIGINAL),
  );
  for (const pod of old.slice(0, most)) {
    witness.excuse(pod);
    fleet.note("probe failure");
    await failProbe(tenant.admin, pod, dice.between(300, 900));
  }
}

/** The storm ends early once there is nothing left for it to spoil. */
async function weatherStorm(run: Run): Promise<void> {
  const { death, unreliableSource, faultRate } = run.schedule;
  // With no other fault the restart is sure to go on, so a slow machine must not spare it its death.
  if (death && !unreliableSource && faultRate === 0)
    await holdsWithin(RECOVERY, () => run.fleet.struck.has(death.signal) || isSettled(run));
  await holdsWithin((run.schedule.strategy === "reload" ? RELOAD_STORM : STORM) + timeForCopies(run), () =>
    isSettled(run),
  );
}

function timeForCopies({ teams }: Run): number {
  return (teams.length - 1) * PER_COPY;
}

async function isSettled(run: Run): Promise<boolean> {
  if (!run.witness.hasConverged(run.editor.newest)) return false;
  return (await recordsOf(run)).every((record) => record && !record.restart);
}

function recordsOf(
  { tenant, teams }: Run,
  names: readonly string[] = CONFIGS,
): Promise<(ObjectRecord | undefined)[]> {
  const objects = teams.flatMap(({ namespace }) => names.map((name) => ({ namespace, name })));
  return pLimit(AT_ONCE).map(objects, ({ namespace, name }) => tenant.record(name, "ConfigMap", namespace));
}

async function awaitRecovery(run: Run): Promise<void> {
  const { schedule, tenant, witness, violations } = run;
  const mayLag = schedule.apps.some(({ kind, budget }) => kind === "StatefulSet" && budget);
  try {
    await until(
      "every Pod to hold the newest content, with nothing pending",
      () => isSettled(run),
      RECOVERY + timeForCopies(run) + (mayLag ? BUDGET_LAG : 0),
    );
  } catch (error) {
    const statuses = await Promise.all(CONFIGS.map((name) => tenant.statuses(name)));
    const state = JSON.stringify({
      pending: (await recordsOf(run)).filter((record) => record?.restart),
      statuses,
    });
    violations.push(`${messageOf(error)}\n${witness.describePods()}\n${state}`);
  }
  // Long enough for a needless eviction to show.
  await sleep(SECOND);
}

function holdsWithin(timeout: number, holds: () => boolean | Promise<boolean>): Promise<boolean> {
  return until("it", holds, timeout).catch(() => false);
}

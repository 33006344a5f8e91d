import { isDeepStrictEqual } from "node:util";
import { DAY, formatDuration, MINUTE } from "../../platform/duration.ts";
import type { OwnerRef } from "../model.ts";
import type { Restart } from "../state/object-record.ts";
import { statusIn, type Wave, withStatus, type WorkloadStatus } from "../state/wave-record.ts";
import { type Event, identify, storedBlocker } from "./events.ts";
import type { Action, GroupPlan } from "./strategies/strategy.ts";
import { describeGroup, type Group, hasBegun, NO_WORKLOAD } from "./targets/groups.ts";

/** The writes for one workload, in order. */
export interface Step {
  group: Group;
  /** Stored first, by compare-and-swap. Whoever loses that race does nothing more. */
  wave: Wave | undefined;
  actions: Action[];
  /** Told by whoever has stored the wave. */
  events: Event[];
}

const LOOP_RESTARTS = 5;
const LOOP_WITHIN = 10 * MINUTE;

/** Undefined if there is nothing to do, and nothing new to store. */
export function stepOf(
  group: Group,
  plan: GroupPlan,
  { restart, done, now }: { restart: Restart; done: boolean; now: number },
): Step | undefined {
  const { actions, blockers = [] } = plan;
  const acts = isDisruptive(plan);
  const begins = acts && !hasBegun(group);
  const before = group.status;
  const standing = [...(plan.events ?? []), ...blockers];
  // After a further edit, what still blocks is news again.
  const idOf = (event: Event): string => identify({ about: restart.changes.at(-1)?.id, ...event });
  const reported = standing.map(idOf);
  const isSameNews = reported.join() === (before?.reported ?? []).join();
  const status: WorkloadStatus = {
    ...before,
    restart: restart.id ?? "",
    ...(begins && { change: group.missed?.id, startedAt: now }),
    finishedAt: done ? now : undefined,
    rolledFor: plan.rolledFor,
    ...(!isSameNews && { reported, blockers: blockers.map(storedBlocker) }),
    ...(done && { backoff: undefined, reported: undefined, blockers: undefined }),
  };
  const isStored = isDeepStrictEqual(compact(status), compact(statusIn(group.wave, group.ref, restart.id)));
  if (!acts && isStored)
    return actions.length > 0 ? { group, wave: undefined, actions, events: [] } : undefined;

  const base = (acts && plan.claim) || group.wave || emptyWave(group, now);
  const starts = begins ? [...(base.starts ?? []), now].slice(-LOOP_RESTARTS) : base.starts;
  const { apiVersion, kind, name, uid } = group.workload ?? NO_WORKLOAD;
  const kept = {
    ...base,
    ...(begins && { at: now }),
    owner: { apiVersion, kind, name, uid },
    starts,
    restarts: recent(base, now),
  };
  const news = standing.filter((event) => !before?.reported?.includes(idOf(event)));
  const events = begins && isLoop(starts ?? [], now) ? [...news, loopEvent(group)] : news;
  return { group, wave: withStatus(kept, group.ref, status), actions, events };
}

/** As it would be stored, without the fields that are undefined. */
function compact(status: WorkloadStatus | undefined): unknown {
  return status && JSON.parse(JSON.stringify(status));
}

export function emptyWave(group: Group, now: number): Wave {
  return {
    version: 1,
    workload: describeGroup(group),
    at: now,
    resourceVersion: group.resourceVersion,
    claims: {},
  };
}

function recent({ restarts = {} }: Wave, now: number): Wave["restarts"] {
  return Object.fromEntries(
    Object.entries(restarts).filter(([, { finishedAt = now }]) => now - finishedAt < DAY),
  );
}

function isLoop(starts: number[], now: number): boolean {
  return starts.filter((at) => now - at < LOOP_WITHIN).length >= LOOP_RESTARTS;
}

function loopEvent(group: Group): Event {
  return {
    reason: "RestartLoop",
    message: `Restarted ${describeGroup(group)} ${LOOP_RESTARTS} times within ${formatDuration(LOOP_WITHIN)}. If something keeps rewriting the object, name those keys in ignoreKeys, or set restartDelay. Restarts go on meanwhile.`,
    workloads: group.workload ? [group.workload] : [],
  };
}

/** Whether it touches a Pod or a workload, and so needs fresh facts. */
export function isDisruptive({ actions }: Pick<Step, "actions">): boolean {
  return actions.some(({ verb }) => verb !== "probe");
}

export function ownerOf({ group }: Step): OwnerRef {
  return group.workload ?? NO_WORKLOAD;
}

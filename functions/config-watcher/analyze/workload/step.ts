import { isDeepStrictEqual } from "node:util";
import { DAY, formatDuration, MINUTE } from "../../../platform/duration.ts";
import { count } from "../../../platform/phrases.ts";
import type { OwnerRef } from "../../model.ts";
import {
  statusIn,
  type WorkloadRecord,
  withStatus,
  type WorkloadStatus,
} from "../../state/workload-record.ts";
import { keysOf } from "../change/changes.ts";
import { NO_WORKLOAD } from "../pods/targets.ts";
import { changedKeys, type Event } from "../report/event.ts";
import { begins, type Standing, newsId, nextStatus } from "./status.ts";
import { STRATEGIES } from "./strategies/strategies.ts";
import type { Action, StrategyPlan } from "./strategies/strategy.ts";
import { describeWorkload, type WorkloadRestart } from "./workload-restart.ts";

/** The writes for one workload, in order. */
export interface Step {
  member: WorkloadRestart;
  /** Stored first, by compare-and-swap. Whoever loses that race does nothing more. */
  record: WorkloadRecord | undefined;
  actions: Action[];
  /** Told by whoever has stored the wave. */
  events: Event[];
}

const LOOP_RESTARTS = 5;
const LOOP_WITHIN = 10 * MINUTE;

/** Undefined if there is nothing to do, and nothing new to store. */
export function stepOf(
  member: WorkloadRestart,
  plan: StrategyPlan,
  standing: Standing,
  now: number,
): Step | undefined {
  const { ref, restart } = member;
  const { actions, blockers = [], events = [] } = plan;
  const acts = isDisruptive(plan);
  // A workload that only waits for its turn needs no write.
  if (standing.clearance !== "all" && !acts && !member.status && !standing.isHeld && blockers.length === 0)
    return undefined;
  const status = nextStatus(member, plan, standing, now);
  if (!acts && isDeepStrictEqual(compact(status), compact(statusIn(member.record, ref, restart.id))))
    return actions.length > 0 ? { member, record: undefined, actions, events: [] } : undefined;

  const base = (acts && plan.claim) || member.record || emptyRecord(member, now);
  const isStart = begins(member, plan, standing);
  // A start that has come to nothing is taken back, or restartInterval would hold its next try.
  const kept = base.starts?.filter((at) => status.startedAt !== undefined || at !== member.status?.startedAt);
  const starts = isStart ? [...(kept ?? []), now].slice(-LOOP_RESTARTS) : kept;
  const { apiVersion, kind, name, uid } = member.workload ?? NO_WORKLOAD;
  const { restartInterval } = member.policy;
  const record: WorkloadRecord = {
    ...base,
    ...(isStart && { at: now, keepUntil: restartInterval ? now + restartInterval : undefined }),
    // Or a Pod that has been put back would look as if it were about to be detached.
    ...(actions.some(({ verb }) => verb === "reattach") && { detaching: undefined }),
    owner: { apiVersion, kind, name, uid },
    starts,
    restarts: recent(base, now),
  };
  const news = [...events, ...blockers].filter(
    (event) => !member.status?.reported?.includes(newsId(member, event)),
  );
  if (isStart && isLoop(starts ?? [], now)) news.push(loopEvent(member));
  if (member.phase === "done") news.push(...summaryEvents(member, now));
  return { member, record: withStatus(record, ref, status), actions, events: news };
}

/** Whether it touches a Pod or a workload, and so needs fresh facts. */
export function isDisruptive({ actions }: Pick<Step, "actions">): boolean {
  return actions.some(({ verb }) => verb !== "probe");
}

export function ownerOf({ member }: Step): OwnerRef {
  return member.workload ?? NO_WORKLOAD;
}

/** As it would be stored, without the fields that are undefined. */
function compact(status: WorkloadStatus | undefined): unknown {
  return status && JSON.parse(JSON.stringify(status));
}

function emptyRecord(member: WorkloadRestart, now: number): WorkloadRecord {
  return {
    version: 1,
    workload: describeWorkload(member),
    at: now,
    resourceVersion: member.resourceVersion,
    claims: {},
  };
}

function recent({ restarts = {} }: WorkloadRecord, now: number): WorkloadRecord["restarts"] {
  return Object.fromEntries(
    Object.entries(restarts).filter(([, { finishedAt = now }]) => now - finishedAt < DAY),
  );
}

function isLoop(starts: number[], now: number): boolean {
  return starts.filter((at) => now - at < LOOP_WITHIN).length >= LOOP_RESTARTS;
}

/** For a workload that has finished. There is none if something else has replaced all of its Pods. */
function summaryEvents(member: WorkloadRestart, now: number): Event[] {
  const { workload, status, strategy, changes, fresh } = member;
  if (!workload || status?.startedAt === undefined) return [];
  const { replaces } = STRATEGIES[strategy];
  const inPlace = replaces === "none";
  const replaced = `Replaced its stale Pods by ${strategy}, and has ${count(fresh.length, "new Pod")}.`;
  const summary = inPlace
    ? STRATEGIES[strategy].summary?.(member)
    : { reason: "PodsReplaced" as const, message: replaced };
  if (!summary) return [];
  const span = { startedAt: status.startedAt, finishedAt: now, ...(inPlace && { inPlace }) };
  return [
    {
      ...summary,
      message: `${summary.message} ${changedKeys(keysOf(changes))}`,
      workloads: [workload],
      span,
    },
  ];
}

function loopEvent(member: WorkloadRestart): Event {
  return {
    reason: "RestartLoop",
    message: `Changes have reached ${describeWorkload(member)} ${LOOP_RESTARTS} times within ${formatDuration(LOOP_WITHIN)}. If something keeps rewriting the object, name those keys in ignoreKeys, or set restartDelay. Restarts go on meanwhile.`,
    workloads: member.workload ? [member.workload] : [],
  };
}

import { SECOND } from "../../platform/duration.ts";
import { count } from "../../platform/phrases.ts";
import { describe, type Pod, type Workload } from "../model.ts";
import type { Change, Tracked } from "../state/object-record.ts";
import type { Wave } from "../state/wave-record.ts";
import type { Policy } from "./annotations.ts";
import { availableAt, isLive, isReady, isRollingOut } from "./availability.ts";
import { refusalNotice, retryAt } from "./backoff.ts";
import { namesOf, type Notice } from "./events.ts";
import { planRollout } from "./strategies/rollout.ts";
import { desiredOf, planWave } from "./strategies/waves.ts";
import { type Group, NO_WORKLOAD, type Targets } from "./targets/groups.ts";
import type { SkipReason } from "./targets/skips.ts";

/** A write to make now. */
export type Step =
  | { action: "evict"; group: Group; workload: Workload; pods: Pod[]; claim: Wave }
  | { action: "delete"; group: Group; pods: Pod[] }
  | { action: "rollout"; group: Group; workload: Workload; change: string };

export type WaitReason = "NextWave" | "OwnRollout" | "RolloutUnsupported";

/** What becomes of one stale Pod. `wave` is 1 for those that go now; later waves assume that all goes well. */
export type Verdict = { pod: Pod; workload: Workload | undefined } & (
  | { action: "evict" | "delete" | "rollout"; wave: number }
  | { action: "wait"; reason: WaitReason; wave: number | undefined }
  | { action: "skip"; reason: SkipReason }
);

export interface GroupPlan {
  group: Group;
  verdicts: Verdict[];
  step: Step | undefined;
  /** No Pod is stale, and the workload is whole again. */
  done: boolean;
  tracked: Tracked;
  blockers: Notice[];
  notices: Notice[];
  /** Where it stands, for the report of a stall. */
  status: string;
  /** When the plan could differ though no Pod has changed. */
  requeueAt: number;
}

interface Context {
  targets: Targets;
  changes: Change[];
  policy: Policy;
  now: number;
}

export function planGroup(group: Group, context: Context): GroupPlan {
  const { workload, pods, stale } = group;
  const { targets, policy, now } = context;
  const { apiVersion, kind, name, uid } = workload ?? NO_WORKLOAD;
  const times = workload ? pods.map((pod) => availableAt(pod, workload, policy)) : [];
  const available = times.filter((at) => at <= now).length;
  const desired = workload ? desiredOf({ workload, pods, wave: targets.waves.get(uid), now }) : 0;
  const rollingOut = workload !== undefined && isRollingOut(workload, pods);
  const done = stale.length === 0 && available >= desired && !(group.strategy === "rollout" && rollingOut);

  const { step, verdicts, blocker, rolledFor, requeueAt = Infinity } = planStrategy(group, context);
  const retry = retryAt(group);
  // Workloads are not watched, and the end of a rollout may show only in their status.
  const recheck = rollingOut ? now + SECOND : Infinity;
  const status = workload
    ? `${describe(workload)} has ${available} of ${desired} Pods available`
    : "Pods without a workload remain";
  return {
    group,
    verdicts,
    step: retry <= now ? step : undefined,
    done,
    tracked: { ...group.tracked, apiVersion, kind, name, uid, rolledFor },
    blockers: done
      ? []
      : [failingNotice(group, context), refusalNotice(group), blocker].filter((each) => each !== undefined),
    notices: workload && rolledFor !== undefined ? rolloutNotices(workload, rolledFor, done) : [],
    status: rollingOut ? `${status} and is in a rollout` : status,
    requeueAt: [...times, retry, recheck].reduce(
      (soonest, at) => (at > now ? Math.min(soonest, at) : soonest),
      requeueAt,
    ),
  };
}

interface StrategyPlan {
  verdicts: Verdict[];
  step: Step | undefined;
  blocker?: Notice | undefined;
  rolledFor?: string | undefined;
  requeueAt?: number;
}

function planStrategy(group: Group, { targets, changes, policy, now }: Context): StrategyPlan {
  const { workload, pods, stale, strategy } = group;
  // Only `delete` leaves a Pod with no workload among the stale.
  if (strategy === "delete" || !workload) {
    const verdicts = stale.map((pod): Verdict => ({ action: "delete", pod, workload, wave: 1 }));
    return { verdicts, step: stale.length > 0 ? { action: "delete", group, pods: stale } : undefined };
  }

  if (strategy === "rollout") {
    const { patchFor, rolledFor, blocker } = planRollout(group, workload, changes);
    const reason = blocker?.reason === "RolloutUnsupported" ? blocker.reason : "OwnRollout";
    const verdicts = stale.map((pod): Verdict =>
      patchFor
        ? { action: "rollout", pod, workload, wave: 1 }
        : { action: "wait", pod, workload, reason, wave: undefined },
    );
    return {
      verdicts,
      blocker,
      rolledFor,
      step: patchFor ? { action: "rollout", group, workload, change: patchFor } : undefined,
    };
  }

  const { evict, queued, claim, maxUnavailable, requeueAt } = planWave({
    workload,
    pods,
    stale,
    wave: targets.waves.get(workload.uid),
    resourceVersion: targets.resourceVersion,
    policy,
    retrying: group.tracked?.refusal !== undefined,
    now,
  });
  const rollingOut = isRollingOut(workload, pods);
  const later = (pod: Pod, place: number): Verdict =>
    rollingOut
      ? { action: "wait", pod, workload, reason: "OwnRollout", wave: undefined }
      : {
          action: "wait",
          pod,
          workload,
          reason: "NextWave",
          wave: (evict.length > 0 ? 2 : 1) + Math.floor(place / maxUnavailable),
        };
  return {
    verdicts: [
      ...evict.map((pod): Verdict => ({ action: "evict", pod, workload, wave: 1 })),
      ...queued.map(later),
    ],
    step: evict.length > 0 ? { action: "evict", group, workload, pods: evict, claim } : undefined,
    requeueAt,
  };
}

/** A replacement that has crashed is still suspect while it is Ready between crashes. */
function failingNotice({ workload, fresh, stale }: Group, { policy, now }: Context): Notice | undefined {
  if (!workload) return undefined;
  const failing = fresh.filter(
    (pod) =>
      isLive(pod) && (isReady(pod) ? pod.restarted && availableAt(pod, workload, policy) > now : pod.trouble),
  );
  const [first] = failing;
  if (!first) return undefined;
  const waiting = stale.length > 0 ? `. That holds back ${count(stale.length, "stale Pod")}` : "";
  return {
    reason: "ReplacementFailing",
    message: `New Pods of ${describe(workload)} are failing (${first.trouble ?? "restarted"}): ${namesOf(failing, 3)}${waiting}. See why with kubectl describe pod and kubectl logs. Fixing the configuration resumes the restart.`,
    workloads: [workload],
  };
}

function rolloutNotices(workload: Workload, change: string, done: boolean): Notice[] {
  const common = { workloads: [workload], about: change };
  const started: Notice = {
    ...common,
    reason: "RolloutStarted",
    message: `Patched the Pod template of ${describe(workload)} for change ${change}.`,
  };
  return done
    ? [
        started,
        {
          ...common,
          reason: "RolloutCompleted",
          message: `${describe(workload)} has rolled out change ${change}.`,
        },
      ]
    : [started];
}

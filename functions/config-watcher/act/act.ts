import { failedWith } from "../../platform/kubernetes/errors.ts";
import { Conflict, type VersionedLease } from "../../platform/kubernetes/leases.ts";
import { count } from "../../platform/phrases.ts";
import { nextRefusal, type Rebuff } from "../analyze/backoff.ts";
import type { Step } from "../analyze/group-plan.ts";
import { restartAnnotation } from "../analyze/strategies/rollout.ts";
import { NO_WORKLOAD } from "../analyze/targets/groups.ts";
import type { Watcher } from "../context.ts";
import { describe, type ObjectRef } from "../model.ts";
import { appsAddress } from "../observe/workload.ts";
import { amend, type ObjectRecord, type Tracked } from "../state/object-record.ts";
import { CONTROLLER } from "../state/store.ts";
import { rebuffOf } from "./action-errors.ts";
import { removePods } from "./remove-pods.ts";

interface StepResult {
  /** The names of the Pods that it removed or set rolling. */
  restarted: string[];
  rebuff?: Rebuff | undefined;
  /** Someone else wrote first, so the step was not taken. */
  contended?: boolean;
}

export interface Acted {
  /** With what the steps taught: refusals, and templates patched. */
  record: ObjectRecord;
  restarted: string[];
  contended: boolean;
}

/** Takes the steps side by side, so that one stuck workload holds up no other. `waveSlots` is kept up to date. */
export async function act(
  watcher: Watcher,
  record: ObjectRecord,
  steps: Step[],
  waveSlots: Map<string, VersionedLease>,
): Promise<Acted> {
  const learned = new Map<string, Partial<Tracked>>();
  const results = await Promise.all(
    steps.map(async (step) => {
      const result = await take(watcher, record.object, step, waveSlots);
      const { restarted, rebuff, contended } = result;
      if (restarted.length > 0) {
        watcher.metrics.podsRestarted(restarted.length, step.action);
        watcher.log.info(
          { strategy: step.action, pods: restarted.slice(0, 50) },
          `Restarting ${count(restarted.length, "Pod")}.`,
        );
      }
      if (contended) return result;
      learned.set((step.group.workload ?? NO_WORKLOAD).uid, {
        refusal: rebuff && nextRefusal(rebuff, step.group, restarted.length, Date.now()),
        ...(step.action === "rollout" && !rebuff && { rolledFor: step.change }),
      });
      return result;
    }),
  );
  const restarted = results.flatMap((result) => result.restarted);
  return {
    record: amend(record, ({ workloads, state, progressAt }) => ({
      workloads: workloads.map((workload) => ({ ...workload, ...learned.get(workload.uid) })),
      // Otherwise the next look, made before the watch shows these Pods going, would find it stalled still.
      progressAt: state === "stalled" && restarted.length > 0 ? Date.now() : progressAt,
    })),
    restarted,
    contended: results.some(({ contended }) => contended),
  };
}

async function take(
  { kubernetes, state }: Watcher,
  ref: ObjectRef,
  step: Step,
  waveSlots: Map<string, VersionedLease>,
): Promise<StepResult> {
  const { workload, stale } = step.group;
  try {
    if (step.action === "rollout") {
      // With the version as a precondition, two instances cannot both patch, nor an old change follow a new one.
      const patch = {
        metadata: { resourceVersion: step.workload.spec?.resourceVersion },
        spec: { template: { metadata: { annotations: { [restartAnnotation(ref)]: step.change } } } },
      };
      await kubernetes.patch(
        appsAddress(step.workload.kind, ref.namespace, step.workload.name),
        patch,
        CONTROLLER,
      );
      return { restarted: stale.map(({ name }) => name) };
    }
    if (step.action === "evict") {
      const slot = waveSlots.get(step.workload.uid);
      if (!slot) throw new Error(`The wave of ${describe(step.workload)} was not read.`);
      waveSlots.set(step.workload.uid, await state.writeWave(slot, step.claim));
    }
    const { removed, rebuff } = await removePods(kubernetes, ref.namespace, step.pods, step.action);
    return { restarted: removed.map(({ name }) => name), rebuff };
  } catch (error) {
    if (error instanceof Conflict || failedWith(error, "conflict")) return { restarted: [], contended: true };
    return { restarted: [], rebuff: rebuffOf(error, workload ? describe(workload) : "the Pods") };
  }
}

import { isDeepStrictEqual } from "node:util";
import { DETACHED_LABEL } from "../../../functions/config-watcher/model.ts";
import { MINUTE } from "../../../functions/platform/duration.ts";
import type { Change, Pod } from "../cluster/api-server.ts";
import { appOf, isLive } from "../cluster/pods.ts";
import { checkAvailability, checkKeys, checkSurge } from "./availability.ts";
import type { Disruption } from "./disruption.ts";
import { checkSilence, expectClosingEvent, takeEvent } from "./events.ts";
import { checkFixes, expectQuickFix } from "./fixes.ts";
import { checkJobFirst, checkNewJob } from "./jobs.ts";
import type { PodHistory } from "./pod-history.ts";
import { checkCall, checkInPlace } from "./reloads.ts";
import { checkGates, checkNeed, isUntouched } from "./restarts.ts";
import { checkSpread } from "./spread.ts";
import { IN_FLIGHT, type Witness, type WorkloadHistory } from "./witness.ts";

/** What goes wrong by not happening is looked for this often. */
const LOOK_EVERY = 2 * MINUTE;

/** Keeps the witness up to date, and runs each check at the moments that it is about. */
export function startChecks(witness: Witness): void {
  const { server, observers, clock } = witness.cluster;
  let evicted: PodHistory | undefined;

  observers.push({
    onEvent: (event) => takeEvent(witness, event),
    onFault: () => (witness.faultAt = witness.now),
    onCall(pod) {
      const history = witness.pod(pod);
      if (history?.isLive) checkCall(witness, history);
    },
    onReload: (pod, outcome) => witness.takeReload(pod, outcome),
    onJobStart: (name, readings) => witness.jobs.find((job) => job.name === name)?.readings.push(...readings),
    onEviction(pod, isGranted, by) {
      const history = witness.pod(pod);
      if (by !== "restarter" || !history?.isLive) return;
      if (isGranted) evicted = history;
      else noteAttempt(witness, witness.workload(appOf(pod)), [history]);
    },
  });

  server.listeners.add((change) => {
    if (change.by === "restarter") judgeWrite(witness, change, evicted);
    if (change.plural !== "leases") {
      witness.take(change);
      const job = change.plural === "jobs" && change.type === "ADDED" && witness.jobs.at(-1);
      return job ? checkNewJob(witness, job) : undefined;
    }
    const before = witness.objects.map((object) => ({ object, last: object.change, was: object.isPending }));
    witness.take(change);
    for (const { object, last, was } of change.by === "restarter" ? before : []) {
      if (object.change !== last) expectQuickFix(witness, object);
      if (was && !object.isPending) expectClosingEvent(witness, object);
    }
  });

  const look = (): void => {
    clock.later(LOOK_EVERY, look);
    checkFixes(witness);
    checkSilence(witness);
  };
  clock.later(LOOK_EVERY, look);
}

function judgeWrite(witness: Witness, change: Change, evicted: PodHistory | undefined): void {
  const { plural, type, object, before } = change;
  if (plural === "pods") {
    const pod = witness.pod(object);
    if (!pod?.isLive) return;
    const workload = witness.workload(appOf(object));
    if (type === "DELETED" || !isLive(object))
      judge(witness, pod === evicted ? "evict" : "delete", workload, [pod]);
    else if (!pod.isDetached && object.metadata.labels?.[DETACHED_LABEL] !== undefined) {
      checkSurge(witness, workload);
      judge(witness, "detach", workload, [pod]);
    } else if (isHurried(object, before)) {
      judge(witness, "reload", workload, [pod]);
      pod.hurriedAt = witness.now;
    }
  } else if (plural === "deployments" || plural === "statefulsets" || plural === "daemonsets") {
    if (isDeepStrictEqual(object.spec?.template, before?.spec?.template)) return;
    const workload = witness.workload(appOf(object));
    judge(
      witness,
      "patch",
      workload,
      workload.pods.filter((pod) => pod.isLive),
    );
  }
}

/** The write that makes its kubelet refresh its files, with which a reload begins. */
function isHurried({ metadata }: Pod, before: Pod | undefined): boolean {
  return Object.entries(metadata.annotations ?? {}).some(
    ([key, text]) => text.includes(" refreshing ") && text !== before?.metadata.annotations?.[key],
  );
}

/** Removing a Pod that does not serve costs nothing, so only a write that reaches a sound one is judged. */
function judge(
  witness: Witness,
  verb: Disruption["verb"],
  workload: WorkloadHistory,
  pods: PodHistory[],
): void {
  const pod = pods.find((each) => each.isSound(witness.now));
  if (pod) {
    const reasons = witness.reasonsFor(pod);
    const hasBegun = reasons.some(({ change }) => change?.attempts.has(workload.name));
    const disruption = {
      verb,
      workload,
      pod,
      reasons,
      hasBegun,
      startsPod: verb === "patch" || !pod.isDetached,
    };
    for (const check of [
      checkNeed,
      checkGates,
      checkAvailability,
      checkKeys,
      checkSpread,
      checkInPlace,
      checkJobFirst,
    ])
      check(witness, disruption);
  }
  noteAttempt(witness, workload, pods);
}

function noteAttempt(witness: Witness, workload: WorkloadHistory, pods: PodHistory[]): void {
  const { now } = witness;
  const reasons = new Set(pods.flatMap((pod) => witness.reasonsFor(pod)));
  const wasHealthy = witness.isHealthy(workload) && workload.shakenAt < now - IN_FLIGHT;
  for (const { change } of reasons)
    if (change && !change.attempts.has(workload.name))
      change.attempts.set(workload.name, { at: now, wasHealthy, isOwn: reasons.size === 1 });
  if (wasHealthy && isUntouched(witness, { workload })) workload.begunAt = now;
  workload.attemptedAt = now;
}

import { isOlderVersion } from "../../../../platform/kubernetes/resource-version.ts";
import { describe, keyOf } from "../../../../platform/kubernetes/resources.ts";
import type { Change } from "../../../state/object-record.ts";
import type { Run, WorkloadStatus } from "../../../state/workload-record.ts";
import { isEdit } from "../../change/changes.ts";
import { referenceTo } from "../inputs.ts";
import type { WorkloadState } from "../workload-restart.ts";

// Which Job serves a change. Objects that share a CronJob each keep a copy of its latest run in their status.

/** So many changes in a row, each made while our Job ran, look like a Job that writes what it reads. */
export const LOOP_CHANGES = 3;

export interface Runs {
  /** The newest edit that calls for a Job. */
  change: Change | undefined;
  latest: Run | undefined;
  /** The latest is the Job for that edit, or stands in for it in a loop. */
  isServed: boolean;
  /** Of the next run. */
  streak: number;
}

export function runsOf(state: WorkloadState): Runs {
  const { ref, workload, changes, versions } = state;
  const read = workload?.spec?.optedIn?.whole ? undefined : referenceTo(ref, workload)?.keys;
  const edits = workload?.spec?.policy.skipRestart
    ? []
    : changes.filter((each) => isEdit(each) && !each.done && !each.olderThan);
  const change = edits.findLast(({ keys }) => !read || !keys || read.some((key) => keys.includes(key)));
  const latest = latestRun(state);
  const version = latest?.versions[keyOf(ref)];
  if (!change || !latest) return { change, latest, isServed: false, streak: 0 };
  // After etcd is restored from a backup, versions start again lower.
  const isCurrent = (each: string): boolean => !isOlderVersion(each, change.id);
  if (version && isCurrent(version) && !isOlderVersion(versions[keyOf(ref)] ?? version, version))
    return { change, latest, isServed: true, streak: 0 };
  const streak = latest.endVersion && isOlderVersion(change.id, latest.endVersion) ? latest.streak + 1 : 0;
  return { change, latest, isServed: streak >= LOOP_CHANGES, streak };
}

/** With what its Job shows now. */
function latestRun({ record, workload }: WorkloadState): Run | undefined {
  const progress = ({ created, outcome }: Run): number =>
    Number(created ?? false) + Number(outcome !== undefined);
  const copies = Object.values(record?.restarts ?? {}).flatMap(({ run }) => run ?? []);
  const [run] = copies.sort((a, b) => b.at - a.at || progress(b) - progress(a));
  const jobs = workload?.spec?.jobs;
  if (!run || run.outcome || !jobs) return run;
  const job = jobs.ours.find(({ name }) => name === run.name);
  if (!job) return run.created ? { ...run, outcome: "deleted" } : run;
  const { outcome, reason, resourceVersion } = job;
  return { ...run, created: true, ...(outcome && { outcome, reason, endVersion: resourceVersion }) };
}

/** It lacks the change until a Job has completed on it. The Pods of the user's own Jobs are none of our business. */
export function reviewJobs(surveyed: WorkloadState, stored: WorkloadStatus | undefined): WorkloadState {
  const { workload, restart } = surveyed;
  const { change, latest, isServed, streak } = runsOf(surveyed);
  const state = {
    ...surveyed,
    pods: [],
    stale: [],
    fresh: [],
    missed: undefined,
    change: change?.id ?? surveyed.change,
  };
  const hasFailed = isServed && latest?.outcome !== undefined && latest.outcome !== "complete";
  const isAskedFor = workload?.spec?.optedIn !== undefined || stored?.failedFor === change?.id;
  // A restart that is asked for runs no Job, and goes on without one that has failed.
  const isOverruled =
    change && surveyed.changes.findLastIndex(({ asked }) => asked) > surveyed.changes.indexOf(change);
  if (workload && change && latest && hasFailed && isAskedFor && !isOverruled) {
    const what =
      latest.outcome === "failed"
        ? `has failed (${latest.reason}). See why with kubectl logs job/${latest.name}.`
        : "was deleted before it had finished.";
    const message = `Job ${latest.name}, made from ${describe(workload)}, ${what} It runs again for the next change, so fix or revert the content. If that is sound, run config-watcher restart, which goes on without it.`;
    return { ...state, missed: change, failure: { message, retryAt: Infinity }, tally: { jobs: 1 } };
  }

  // A later Job, for another object's change, may have succeeded where ours did not.
  const status =
    state.status && (isServed || !change ? { ...state.status, failedFor: undefined } : state.status);
  if (!change || !workload?.spec?.optedIn) return { ...state, status };
  if (streak >= LOOP_CHANGES)
    return {
      ...state,
      status: stored?.change === change.id ? status : { ...status, restart: restart.id ?? "" },
    };
  return { ...state, status, missed: isServed && latest?.outcome ? undefined : change, tally: { jobs: 1 } };
}

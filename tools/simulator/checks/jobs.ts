import { describe, type Disruption } from "./disruption.ts";
import type { JobHistory } from "./job-history.ts";
import type { ObjectHistory, Version } from "./object-history.ts";
import { IN_FLIGHT, type Witness } from "./witness.ts";

// One Job for a change, one at a time, and before the workloads of a higher order.

export function readByJob({ objects, schedule }: Witness): ObjectHistory[] {
  return objects.filter(({ name }) => schedule.cronJob?.reads.includes(name));
}

/** For the moment at which a Job is created. */
export function checkNewJob(witness: Witness, job: JobHistory): void {
  const earlier = witness.jobs.filter((each) => each !== job);
  const running = earlier.find(({ endedAt }) => endedAt === Infinity);
  if (running) witness.report("jobs-overlap", `Job ${job.name} was created while ${running.name} ran.`);

  // An instance can settle what a Job is for and die. An edit before its creation then gets another.
  const last = earlier.at(-1);
  const isCovered = ({ editedAt }: Version): boolean =>
    last !== undefined &&
    editedAt < last.createdAt - IN_FLIGHT &&
    witness.faultAt < (last.cause?.editedAt ?? 0);
  const waiting = readByJob(witness).filter(({ changes }) =>
    changes.some((change) => !isCovered(change) && earlier.every(({ cause }) => cause !== change)),
  );
  [job.cause] = waiting
    .flatMap(({ changes }) => changes)
    .filter((change) => !isCovered(change) && earlier.every(({ cause }) => cause !== change))
    .sort((a, b) => a.editedAt - b.editedAt);
  if (!job.cause)
    witness.report("needless-job", `Job ${job.name} was created, though every change has had one.`);
  else if (waiting.every((object) => witness.pausedFor(object) > IN_FLIGHT))
    witness.report("pause-ignored", `Job ${job.name} was created under a pause.`);
}

/** Three changes in a row that were made while a Job ran look like a loop, and the third gets none. */
function mayBeLoop(witness: Witness, change: Version): boolean {
  const edits = readByJob(witness).flatMap(({ versions }) => versions);
  const overtaken = witness.jobs.filter(({ endedAt }, index) => {
    const since = witness.jobs[index - 1]?.endedAt ?? 0;
    return edits.some(({ editedAt }) => editedAt > since && editedAt <= endedAt);
  });
  return overtaken.length >= 3 && overtaken.some(({ endedAt }) => endedAt >= change.editedAt);
}

function jobsSince(witness: Witness, { editedAt }: Version): JobHistory[] {
  return witness.jobs.filter(({ createdAt, endedAt }) => createdAt >= editedAt && endedAt < Infinity);
}

function hasPassed(witness: Witness, change: Version): boolean {
  return jobsSince(witness, change).some(({ hasFailed }) => !hasFailed) || mayBeLoop(witness, change);
}

/** An object whose newest change no Job has completed on. */
export function lacksJob(witness: Witness): ObjectHistory | undefined {
  return readByJob(witness).find(
    ({ exists, change }) => exists && change && !change.isCancelled && !hasPassed(witness, change),
  );
}

export function checkJobFirst(witness: Witness, disruption: Disruption): void {
  const { verb, workload, pod, reasons, startsPod } = disruption;
  const { cronJob } = witness.schedule;
  if (!cronJob || (cronJob.order ?? 0) >= (workload.spec.order ?? 0)) return;
  if (!startsPod || witness.isSupersededAtStart(pod) || pod.readySince > witness.now - IN_FLIGHT) return;
  // A patch is the only way to broken Pods, which pass the order.
  if (verb === "patch" && workload.pods.some((each) => each.isLive && !each.isSound(witness.now))) return;
  const lately = witness.now - IN_FLIGHT;
  // Where one object's content is already failing, another's change is tried as its fix.
  if (reasons.length > 1 && workload.pods.some((each) => each.holdsBadValue && each.leftAt > lately)) return;
  const unchecked = reasons.filter(
    ({ name, change, isPending }) =>
      cronJob.reads.includes(name) &&
      isPending &&
      change &&
      change.recordedAt < lately &&
      !hasPassed(witness, change),
  );
  // Another object's restart can only know of a halt that has been declared.
  const object =
    unchecked.length === reasons.length
      ? unchecked[0]
      : unchecked.find(
          ({ change }) => workload.strategy !== "delete" && (change?.jobHaltedAt ?? Infinity) < lately,
        );
  if (object)
    witness.report(
      "job-passed-by",
      `${describe(disruption)}, though no Job has completed on ${object.change?.value}.`,
    );
}

import { faultOf } from "../values.ts";
import { describe, type Disruption } from "./disruption.ts";
import type { ObjectHistory } from "./object-history.ts";
import type { PodHistory } from "./pod-history.ts";
import { IN_FLIGHT, type Witness } from "./witness.ts";

// A reload replaces no Pod, tries a value on one, and is not reported before it has happened.

/** These show within the 10 s for which the first Pod must stay Ready. */
const EARLY_FAULTS = new Set(["crash", "unready", "brief"]);

export function checkInPlace(witness: Witness, disruption: Disruption): void {
  const { verb, pod, reasons, workload } = disruption;
  if (verb === "reload" || reasons.length === 0 || !reasons.every(({ name }) => pod.mounts(name))) return;
  // A Pod may turn Ready between the read that found it broken and its eviction.
  if (pod.readySince > witness.now - IN_FLIGHT) return;
  // A patch, or giving up a surge, may be for other Pods, which lack what the workload reads by env.
  if (workload.pods.some((each) => witness.reasonsFor(each).some(({ name }) => name === workload.spec.byEnv)))
    return;
  witness.report("replaced-not-reloaded", `${describe(disruption)}, though a reload would have done.`);
}

/** For the moment at which a call reaches a Pod, whatever its app makes of it. */
export function checkCall(witness: Witness, pod: PodHistory): void {
  const reasons = witness.reasonsFor(pod).filter(({ name }) => pod.mounts(name));
  const [object] = reasons;
  if (!object)
    return witness.report(
      "needless-reload",
      `${pod.name} was called, though no pending change is newer than it.`,
    );
  if (reasons.every((each) => witness.pausedFor(each) > IN_FLIGHT))
    witness.report("called-under-pause", `${pod.name} was called under a pause.`);

  // Each object has its own first Pod. With late files, the first passes on the content before.
  const { current } = object;
  const isKnown = current === object.change && current.recordedAt < witness.now - IN_FLIGHT;
  if (reasons.length > 1 || !isKnown || current.hasLateFiles || !pod.isSound(witness.now)) return;
  if (!EARLY_FAULTS.has(faultOf(current.value, pod.workload.name) ?? "")) return;
  // The model's app shows one fault at a time.
  const isBadToo = (other: ObjectHistory): boolean =>
    other !== object && pod.reads.includes(other.name) && faultOf(other.current.value) !== undefined;
  if (witness.objects.some(isBadToo)) return;
  const first = [...current.called].find(
    (each) => each !== pod && each.isLive && each.workload === pod.workload,
  );
  if (first && !current.called.has(pod))
    witness.report(
      "second-pod-called",
      `${pod.name} was called for ${current.value}, which ${first.name} has not passed.`,
    );
  current.called.add(pod);
}

/** For the moment of `RestartCompleted`. Only the recheck makes up for late files. */
export function checkLoaded(witness: Witness, object: ObjectHistory): void {
  const { name, current, change } = object;
  if (current !== change || current.hasLateFiles || current.isCancelled) return;
  for (const pod of witness.workloads.flatMap(({ pods }) => pods)) {
    const held = pod.isReady && pod.mounts(name) && pod.readings.find((each) => each.object === name);
    if (held && held.value !== current.value && !object.wentUnnoticed(held.resourceVersion))
      witness.report(
        "completed-unloaded",
        `${name} got RestartCompleted, though ${pod.name} still holds ${held.value}.`,
      );
  }
}

// All that the command line may import of config-watcher.

export { isOurAnnotation } from "./analyze/annotation-values.ts";
export { readPolicy } from "./analyze/annotations.ts";
export { isReady } from "./analyze/availability.ts";
export { keysOf } from "./analyze/detect/changes.ts";
export { detectChange, type Detection, type Observed } from "./analyze/detect/detect-change.ts";
export { differingKeys } from "./analyze/detect/fingerprint.ts";
export { isKeyWatched } from "./analyze/detect/globs.ts";
export { type Event, namesOf, type Reason, REASONS } from "./analyze/events.ts";
export { analyze, needsTargets } from "./analyze/plan.ts";
export { isHelmRelease, isInScope, isWatched, watchedKinds } from "./analyze/scope.ts";
export type { Verdict } from "./analyze/strategies/strategy.ts";
export { type Context, contextOf } from "./context.ts";
export { CONFIG_WATCHER, createController } from "./controller.ts";
export {
  type Config,
  CONTROLLER,
  OBJECT_TYPES,
  type ObjectKind,
  type ObjectRef,
  type Pod,
  type Rules,
} from "./model.ts";
export { objectsOf, observeObject, toConfig } from "./observe/object.ts";
export { TargetReader } from "./observe/targets.ts";
export { readSettings, type Settings } from "./settings.ts";
export type { Install } from "./state/install-record.ts";
export { amend, type ObjectRecord, parseRecord } from "./state/object-record.ts";
export { recordName, StateStore } from "./state/store.ts";
export { TEMPLATED_KINDS } from "./workloads/kinds.ts";
export type { WorkloadObject } from "./workloads/workload-kind.ts";
export { STRATEGIES } from "./analyze/strategies/strategies.ts";
export { readWorkloadPolicy } from "./analyze/workload-annotations.ts";
export { type DetachedPod, isClaimed, listDetached } from "./observe/detached.ts";
export { reattachUnclaimed } from "./reattach.ts";
export { gateEvents } from "./analyze/gate-events.ts";
export type { WorkloadPlan } from "./analyze/workload-plan.ts";
export { cancelRestart } from "./cancel.ts";
export { parseWave, statusIn } from "./state/wave-record.ts";
export { isIgnored } from "./analyze/scope.ts";
export { type AnnotatedObject, groupKind, misplacedAnnotations } from "./analyze/placement.ts";
export { type AuditedAnnotation, auditObject, isOtherToolAnnotation } from "./analyze/audit/audit.ts";
export { RESTARTED_KINDS } from "./analyze/audit/rules.ts";
export {
  describePause,
  type PauseInForce,
  pauseOver,
  pausesIn,
  withPause,
  withPauses,
} from "./analyze/pauses.ts";
export { type OwnerRef, refOfKey } from "./model.ts";
export { findOptedIn } from "./observe/opted-in.ts";
export { isReplicaSet, readOwner } from "./observe/owners.ts";
export { type Cause, progressIn, readFacts, type StatusFacts } from "./state/event-facts.ts";
export type { PastChange } from "./state/object-record.ts";
export type { WorkloadStatus } from "./state/wave-record.ts";
export { WORKLOAD_KINDS } from "./workloads/kinds.ts";

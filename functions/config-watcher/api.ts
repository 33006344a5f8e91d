// All that the command line may import of config-watcher.

export { isOurAnnotation, readPolicy } from "./analyze/annotations.ts";
export { isReady } from "./analyze/availability.ts";
export { keysOf } from "./analyze/detect/changes.ts";
export { detectChange, type Observed, type Detection } from "./analyze/detect/detect-change.ts";
export { differingKeys } from "./analyze/detect/fingerprint.ts";
export { isKeyWatched } from "./analyze/detect/globs.ts";
export { REASONS, namesOf, type Notice, type Reason } from "./analyze/events.ts";
export { type Verdict } from "./analyze/group-plan.ts";
export { analyze, needsTargets } from "./analyze/plan.ts";
export { covers, isHelmRelease, isInScope, isWatched, type Scope, watchedKinds } from "./analyze/scope.ts";
export { otherToolProblems } from "./analyze/targets/other-tools.ts";
export { createConfigWatcher, type ConfigWatcher } from "./app.ts";
export { clusterOf, type Cluster } from "./context.ts";
export { keyOf, type Config, type ObjectKind, type ObjectRef, type Pod, type Rules } from "./model.ts";
export { objectsOf, observeObject, toConfig } from "./observe/object.ts";
export { TargetReader } from "./observe/targets.ts";
export { TEMPLATED_KINDS, appsAddress } from "./observe/workload.ts";
export { readSettings, type Environment, type Settings } from "./settings.ts";
export { type Install } from "./state/install-record.ts";
export { amend, parseRecord, type ObjectRecord } from "./state/object-record.ts";
export { CONTROLLER, StateStore, recordName } from "./state/store.ts";
export { sourcesOf, sweep, type SweepSummary } from "./sweep.ts";

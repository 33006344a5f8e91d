export interface Meaning {
  type: "Normal" | "Warning";
  /** While it holds, the restart cannot end, and `plan` exits with 3. */
  blocks: boolean;
  /** It will not give way by itself, as a budget or a webhook may, so `--fail-fast` stops waiting. */
  needsPerson: boolean;
  /** It is evidence against the content. */
  isFailure?: boolean;
}

const NORMAL: Meaning = { type: "Normal", blocks: false, needsPerson: false };
const WARNING: Meaning = { ...NORMAL, type: "Warning" };
const BLOCKS: Meaning = { ...WARNING, blocks: true };
const NEEDS_PERSON: Meaning = { ...BLOCKS, needsPerson: true };
const FAILURE: Meaning = { ...NEEDS_PERSON, isFailure: true };

/** Every Event reason, with its meaning. These are public: add to them, and rename none. */
export const REASONS = {
  Adopted: NORMAL,
  ChangeIgnored: NORMAL,
  RestartDelayed: NORMAL,
  RestartPaused: BLOCKS,
  RestartStarted: NORMAL,
  RestartCompleted: NORMAL,
  RestartStalled: BLOCKS,
  NothingToRestart: NORMAL,
  DryRun: NORMAL,
  RolloutStarted: NORMAL,
  RolloutCompleted: NORMAL,
  RolloutUnsupported: NEEDS_PERSON,
  RolloutFailed: NEEDS_PERSON,
  InvalidAnnotation: NEEDS_PERSON,
  NoMatchingPods: BLOCKS,
  ObjectMissing: BLOCKS,
  MissingPermission: NEEDS_PERSON,
  BudgetBlocked: BLOCKS,
  MultipleBudgets: NEEDS_PERSON,
  EvictionDenied: BLOCKS,
  ApiError: BLOCKS,
  ReplacementFailing: FAILURE,
  NoController: WARNING,
  UnknownController: WARNING,
  MirrorPod: WARNING,
  JobPod: NORMAL,
  FinishedPod: NORMAL,
  OwnPod: NORMAL,
  BelowPartition: NORMAL,
  SkipRestart: NORMAL,
  WorkloadSkipped: WARNING,
  RecordDamaged: WARNING,
  RecordTooNew: BLOCKS,
  FingerprintKeyChanged: WARNING,
  SelfCallFailed: WARNING,
  ReconcileTimedOut: WARNING,
  RestartLoop: WARNING,
  UpToDate: NORMAL,
  PodsReplaced: NORMAL,
  RestartQueued: NORMAL,
  RestartHalted: NEEDS_PERSON,
  RestartCancelled: NORMAL,
  DowntimeExpected: WARNING,
  PendingUpgrade: NEEDS_PERSON,
  ImmutableRecreated: WARNING,
  SurgeBlocked: NEEDS_PERSON,
  PodStuck: BLOCKS,
  WorkloadUnhealthy: BLOCKS,
  ReplacementPending: NEEDS_PERSON,
  StrategyChanged: NORMAL,
  MissingKey: NEEDS_PERSON,
  Reloaded: NORMAL,
  ReloadFailed: FAILURE,
  JobStarted: NORMAL,
  JobFailed: FAILURE,
  NoLongerWatched: NEEDS_PERSON,
  NoMatchingKeys: WARNING,
  KeysIgnored: WARNING,
} satisfies Record<string, Meaning>;

export type Reason = keyof typeof REASONS;

export function isReason(text: string): text is Reason {
  return Object.hasOwn(REASONS, text);
}

/** For a reason that was read from a record. One that a later release has added is taken to block. */
export function meaningOf(reason: string): Meaning {
  return isReason(reason) ? REASONS[reason] : BLOCKS;
}

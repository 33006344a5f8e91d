/** Where a check lets config-watcher off, with the sentence of docs/guarantees.md that allows it. */
export const EXEMPTIONS = {
  inFlight: "config-watcher can base a write on what it read up to 3 s earlier.",
  death: "A lost event, or a killed instance, delays the work by up to one sweep interval.",
  lostEvent: "An Event is lost if the process dies before writing it.",
  bornBefore: "A Pod that was created before a change began is replaced, even if it read the new value.",
  mayHaveRead: "After a revert, a Pod is replaced if it may have read the content in between.",
  revertReloads: "If a workload is reloaded in place, a revert reloads every Pod.",
  undone:
    "A change that is reverted before config-watcher reads it goes unnoticed if the API server has forgotten it, or if `managedFields` shows no later write.",
  noMatch: "A change stays pending while its selector matches no Pod.",
  cancelled: "A cancel leaves each Pod on the content that it has.",
  objectGone: "A Pod that a deleted object has broken is left for you to delete.",
  patchReachesAll:
    "A patch of the template replaces all of a workload's Pods, even if only one is stale or broken.",
  superseded:
    "Two kinds of Pod are replaced at once, without waiting for the canary: those that an earlier edit broke, and those that started on superseded content and never became available.",
  broken:
    "Windows, intervals, the order and the cap do not hold back a workload whose Pods are broken, or whose restart has begun.",
  drain: "Only a budget protects against a drain that comes at the same moment as a wave.",
  stranded:
    "A DaemonSet's restart does not wait for a node that has no room for its Pod, or that does not answer.",
  noRoom: "With no room for an extra Pod, `auto` may evict first.",
  otherWay:
    "A lack of room, a budget or a missing permission can make `auto` take a strategy that costs more.",
  oneAtATime:
    "A Deployment that may have no Pod unavailable reads `Available=False` while it surges, one Pod at a time.",
  ownCanary: "Each object has its own canary.",
  noCanary:
    'There is no canary with `canary: "false"`. The strategy `delete` has neither a canary nor a halt.',
  begun:
    "A value that works in the canary can still fail in other workloads, and then reaches all that have begun.",
  evidence:
    "A workload that already has a Pod on the new content counts as having begun, whoever made that Pod.",
  givesWay:
    "Another workload becomes the canary if the first cannot get a new Pod, or if it has lost no Ready Pod and has started no container in a minute.",
  unhealthyBefore: "A workload that was unhealthy before the change is no evidence about the content.",
  brokenBeforeTurn: "The same goes for a workload that another object broke before its turn came.",
  newContent:
    "The canary starts again after an edit of any key that counts, a request for a restart, or a cancel.",
  lateFiles:
    "If a Pod's files arrive late, its reload passes on the old content, and only its second call loads the new.",
  slowFirst:
    "If the first Pod to reload has not answered in 40 s and is still Ready, the next is called, so a very slow reload can reach up to three Pods at once.",
  cannotReload:
    "If a Ready Pod cannot be reloaded for 2 minutes, the stale Pods of its workload are restarted instead.",
  secondCall: "So a Pod that stays out of reach for that call is restarted, perhaps needlessly.",
  deadNode: "A Pod on a dead node holds up no other Pod's reload.",
  newWorkload: "A workload that had no Pod when the change began may go unnoticed for 4 minutes.",
  refusalStands: "A refusal stands until that Pod accepts a call or is replaced.",
  callAgain:
    "If an instance dies or the API fails in the first seconds of a call, the call can be repeated while it runs.",
  eachBlamed: "A failing Pod does not say which object broke it, so each changed object is blamed.",
  staysBlamed:
    "If the workload is then scaled to zero, or it or a shared copy is deleted, a good change stays halted until you edit or cancel it, or revert the other object.",
  retryBehindJob: "It also stays halted if the retry waits for a Job that follows a halted workload.",
  otherCause:
    "A new Pod that fails for another reason, such as a container that is killed twice or a database that is down, is blamed on the content too.",
  undoneForOtherCause: "With `undoOnFailure`, such a failure gets a good value undone.",
  lateFailure:
    "If an app fails later than `minReady`, old Pods have already been replaced. The failure is reported only if it shows by the recheck.",
  budget: "A budget can then block the fix, under `evict` or for an `OrderedReady` StatefulSet.",
  runOfEdits:
    "While edits come within a minute of each other, such a Pod first gets up to a minute to start.",
  sharedTry:
    "A copy of a shared value stops holding up the other copies once it has shown no result in 10 minutes.",
  copyEnded: "It also stops once its restart has ended, even if a workload is then created on it.",
  jobLoop: "If three changes in a row are each made while a Job runs, the third gets no Job.",
  hungJob: "If a Job for superseded content still runs after 10 minutes, the next Job starts beside it.",
  jobOnce: "A Job that has failed runs again only for a further change.",
  secondJob: "If an instance dies as it starts a Job, an edit in that moment can get a second Job.",
} as const;

/** Returns the condition. The name ties it to its sentence. */
export function excused(_exemption: keyof typeof EXEMPTIONS, condition: unknown): boolean {
  return Boolean(condition);
}

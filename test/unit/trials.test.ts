import fc from "fast-check";
import { expect, test } from "vitest";
import {
  ENOUGH_COPIES,
  isHalted,
  roomIn,
  tallyOfCopies,
} from "../../functions/config-watcher/analyze/restart/tally.ts";
import { heldBy } from "../../functions/config-watcher/analyze/workload/hold.ts";
import { HOUR, MINUTE } from "../../functions/platform/duration.ts";
import { keyOf } from "../../functions/platform/kubernetes/resources.ts";
import { LONG_AGO, NOW, pod, REF, RULES, trial, workload, workloadRestart } from "../support/builders.ts";

const [old1, old2] = [pod("old1"), pod("old2")];
const ready = pod("new", { createdAt: NOW - 5000 });
const starting = { ...ready, readySince: undefined, startsBy: NOW + MINUTE };
const pulling = { ...starting, createdAt: NOW - MINUTE, hasRun: false };
const crashing = { ...starting, trouble: "CrashLoopBackOff" };
const ended = (is, ago = MINUTE) => ({ startedAt: NOW - ago, result: { is, at: NOW - ago } });
const aMinuteOld = { startedAt: NOW - MINUTE };

/** Two replicas. A Pod whose name begins with "old" is stale, and any other is fresh. */
function judged({ pods, stored }: any) {
  return workloadRestart({
    workload: workload({ desired: 2 }),
    pods,
    stale: pods.filter(({ name }) => name.startsWith("old")),
    fresh: pods.filter(({ name }) => !name.startsWith("old")),
    status: stored && {
      version: "c1",
      startedAt: NOW,
      trial: trial({ inputs: { template: "first" }, ...stored }),
    },
  });
}

test.each([
  { name: "no trial", pods: [old1, old2], phase: "waiting" },
  {
    name: "a trial of an earlier version",
    pods: [old1, old2],
    stored: { version: "c0", ...ended("passed") },
    phase: "waiting",
  },
  { name: "a trial with no result", pods: [old1, starting], stored: {}, phase: "trying" },
  { name: "an available new Pod", pods: [old1, ready], stored: {}, phase: "passed" },
  { name: "a crashing one", pods: [old1, crashing], stored: {}, phase: "failed" },
  { name: "a starting Pod that another has made", pods: [old1, old2, starting], phase: "trying" },
  { name: "an available Pod that another has made", pods: [old1, old2, ready], phase: "passed" },
  { name: "a crashing Pod that another has made", pods: [old1, old2, crashing], phase: "failed" },
  { name: "a pass whose Pod has gone", pods: [old1], stored: ended("passed"), phase: "passed" },
  { name: "a crash after a pass", pods: [old1, crashing], stored: ended("passed"), phase: "failed" },
  { name: "a failure whose Pod has gone", pods: [old1, old2], stored: ended("failed"), phase: "failed" },
  { name: "a failure, and no Pods", pods: [], stored: ended("failed"), phase: "failed" },
  { name: "an available Pod after a failure", pods: [old1, ready], stored: ended("failed"), phase: "passed" },
  { name: "no container after a minute", pods: [old1, old2, pulling], stored: aMinuteOld, phase: "refused" },
  {
    name: "no container just before that",
    pods: [old1, old2, pulling],
    stored: { startedAt: NOW - MINUTE + 1 },
    phase: "trying",
  },
  {
    name: "no container in a Pod that has just replaced the first",
    pods: [old1, old2, { ...pulling, createdAt: NOW - 5000 }],
    stored: aMinuteOld,
    phase: "trying",
  },
  { name: "no container, and a Ready Pod lost", pods: [old1, pulling], stored: aMinuteOld, phase: "trying" },
  { name: "a refusal", pods: [old1, old2], stored: ended("refused", 0), phase: "refused" },
  {
    name: "a container that runs after a refusal",
    pods: [old1, old2, starting],
    stored: ended("refused"),
    phase: "trying",
  },
  { name: "only available new Pods", pods: [ready, pod("new2")], stored: {}, phase: "done" },
  {
    name: "no stale Pod, and one still starting",
    pods: [pod("new2"), starting],
    stored: {},
    phase: "passed",
  },
])("a workload with $name is $phase", ({ phase, ...row }) => {
  expect(judged(row).phase).toBe(phase);
});

test.each([
  { name: "other inputs", stored: { ...ended("failed"), inputs: { template: "earlier" } }, retries: true },
  { name: "an hour", stored: ended("failed", HOUR), retries: true },
  { name: "less than an hour", stored: ended("failed", HOUR - 1), retries: false },
  {
    name: "an upgrade that knows no inputs",
    stored: { ...ended("failed"), inputs: undefined },
    retries: false,
  },
  {
    name: "a retry whose Pod has failed too",
    stored: { ...ended("failed"), retry: { at: LONG_AGO } },
    retries: false,
    failedAt: NOW,
  },
])(
  "a failure stands after $name, and retries: $retries",
  ({ stored, retries, failedAt = stored.result.at }) => {
    const { result, retry } = judged({ pods: [old1, crashing], stored }).trial;
    expect({ result, retries: retry !== undefined }).toEqual({
      result: { ...stored.result, at: failedAt },
      retries,
    });
  },
);

test("a crashing new Pod always fails a trial, only an available one passes it, and judging again changes nothing", () => {
  const pods = fc.subarray([
    old1,
    old2,
    ready,
    { ...starting, name: "starting" },
    { ...crashing, name: "crashing" },
  ]);
  const stored = fc.constantFrom(
    undefined,
    {},
    aMinuteOld,
    ...["passed", "failed", "refused"].map((is) => ended(is)),
  );
  fc.assert(
    fc.property(fc.record({ pods, stored }), (row: any) => {
      const first = judged(row).trial;
      const [was, is] = [row.stored?.result?.is, first?.result?.is];
      const [crashes, serves] = [row.pods.some(({ trouble }) => trouble), row.pods.includes(ready)];
      expect({ failed: is === "failed", passed: is === "passed" }).toEqual({
        failed: crashes || (was === "failed" && !serves),
        passed: !crashes && (serves || was === "passed"),
      });
      expect(judged({ ...row, stored: first }).trial).toEqual(first);
    }),
    { seed: 1, numRuns: 300 },
  );
});

const proofs = (length) => Array.from({ length }, (_, index) => `copy-${index}`);

test.each([
  { name: "the first copy", shared: {}, room: 1 },
  { name: "one behind a try", shared: { trying: { other: NOW } }, room: 0 },
  { name: "one that began first", shared: { trying: { own: NOW - 1, other: NOW } }, room: 1 },
  { name: "one behind a try of 10 minutes", shared: { trying: { other: NOW - 10 * MINUTE } }, room: 1 },
  { name: "one after three passes", shared: { proofs: proofs(3), trying: { other: NOW } }, room: 3 },
  { name: "one after enough passes", shared: { proofs: proofs(ENOUGH_COPIES) }, room: Infinity },
  { name: "one that has passed", shared: { proofs: ["own"] }, room: Infinity },
  { name: "one after a failure", shared: { failures: { other: {} } }, room: 1, halted: true },
  { name: "one after its own failure", shared: { failures: { own: {} } }, room: 1 },
  {
    name: "one after a failure that is allowed",
    shared: { failures: { other: {} } },
    sharedMaxFailures: 1,
    room: 1,
  },
] as any[])("the tally for $name", ({ shared, sharedMaxFailures, room, halted = false }) => {
  const record = { trying: {}, proofs: [], failures: {}, ...shared };
  const tally = tallyOfCopies(record, "own", { ...RULES, sharedMaxFailures }, NOW);
  expect({ room: roomIn(tally), halted: isHalted(tally) }).toEqual({ room, halted });
});

const FLAGS = { ...REF, name: "flags" };
/** Its key `a` was changed a minute ago, and that has halted. */
const HALTED = {
  object: FLAGS,
  fingerprint: { keys: [["a", "new"]] },
  versions: [
    { id: "1", changed: [], at: LONG_AGO, seenAt: LONG_AGO },
    { id: "2", changed: [["a", "old"]], at: NOW - MINUTE, seenAt: NOW },
  ],
  settledUpTo: "1",
  restart: { holds: "failed" },
};
const fixed = { restart: { holds: "unproven" } };
const tried = (is, version = "2") => ({ version: "2", trial: trial({ version, ...ended(is) }) });

test.each([
  { name: "a workload that lacks the halted content", isHeld: true },
  { name: "one that lacks a fix that has not passed", record: fixed, isHeld: true },
  { name: "one whose own object has such a fix too", record: fixed, own: fixed, isHeld: false },
  { name: "one behind a restart that is going well", record: { restart: {} }, isHeld: false },
  { name: "one behind an object that is gone", record: { goneAt: NOW }, isHeld: false },
  { name: "one that reads another key", references: [{ ...FLAGS, keys: ["b"] }], isHeld: false },
  { name: "one that does not read the object", references: [], isHeld: false },
  { name: "one that its selector names", references: [], status: { version: "2" }, isHeld: true },
  { name: "one whose Pods all hold that content", pods: [ready], isHeld: false },
  { name: "the one that has failed", status: tried("failed"), isHeld: false },
  { name: "one that has passed", status: tried("passed"), isHeld: false },
  { name: "one that passed on an earlier version", status: tried("passed", "1"), isHeld: true },
] as any[])(
  "$name is held: $isHeld",
  ({ record, own, references = [FLAGS], status, pods = [old1], isHeld }) => {
    const state = workloadRestart({
      workload: workload({ references }),
      pods,
      record: { restarts: { [keyOf(FLAGS)]: status } },
      otherObjects: new Map([[keyOf(FLAGS), { record: { ...HALTED, ...record } }]]),
      ...own,
    });
    expect(heldBy(state)).toEqual(isHeld ? FLAGS : undefined);
  },
);

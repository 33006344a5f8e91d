import { shortHash } from "../../functions/platform/hash.ts";
import type { SourceMode } from "../cluster/source-request.ts";
import type { Fault } from "../lab/fault-proxy.ts";

/** One restart, and what goes wrong during it. The seed fixes all of this; timing is up to the machine. */
export interface Schedule {
  seed: number;
  kind: "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet";
  replicas: number;
  maxUnavailable: number;
  /** A disruption budget of one Pod. */
  budget: boolean;
  /** The ConfigMap of each edit, in order. Both select the one workload. */
  edits: ("first" | "second")[];
  instances: number;
  mode: SourceMode;
  /** Events are dropped, duplicated and reordered. */
  unreliableSource: boolean;
  /** The share of API calls that are spoiled, and in which ways. Watches have ways of their own. */
  faultRate: number;
  faults: Fault[];
  /** Ends the instance that makes this write, counting from 1, either before the write lands or after. */
  death: { write: number; signal: "SIGKILL" | "SIGTERM"; writeLands: boolean } | undefined;
  selfUrlUnreachable: boolean;
}

export interface Dice {
  chance: (share: number) => boolean;
  between: (lowest: number, highest: number) => number;
  pick: <T>(choices: readonly [T, ...T[]]) => T;
}

export function diceOf(seed: string): Dice {
  let throws = 0;
  const next = (): number => Number.parseInt(shortHash(`${seed}/${throws++}`, 8), 16) / 2 ** 32;
  const between = (lowest: number, highest: number): number =>
    lowest + Math.floor(next() * (highest - lowest + 1));
  return {
    chance: (share) => next() < share,
    between,
    pick: (choices) => choices[between(0, choices.length - 1)] ?? choices[0],
  };
}

export function scheduleOf(seed: number): Schedule {
  const { chance, between, pick } = diceOf(`schedule ${seed}`);
  const kind = pick(["Deployment", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"] as const);
  const signal = pick(["SIGKILL", "SIGKILL", "SIGTERM"] as const);
  return {
    seed,
    kind,
    replicas: kind === "DaemonSet" ? 3 : between(3, 8),
    maxUnavailable: between(1, 2),
    budget: kind !== "DaemonSet" && chance(0.2),
    edits: Array.from({ length: pick([1, 1, 1, 2, 3]) }, () => pick(["first", "second"] as const)),
    instances: pick([1, 3]),
    mode: pick(["Resource", "Reference"] as const),
    unreliableSource: chance(0.6),
    faultRate: pick([0, 0.05, 0.15, 0.3]),
    // A hang costs ten seconds, so most schedules go without.
    faults: [429, 500, "lose-reply", ...(chance(0.35) ? (["hang"] as const) : [])],
    death: chance(0.6) ? { write: between(1, 16), signal, writeLands: chance(0.5) } : undefined,
    selfUrlUnreachable: chance(0.2),
  };
}

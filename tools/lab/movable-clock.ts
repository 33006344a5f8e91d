import { randomUUID } from "node:crypto";
import { renameSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../functions/platform/duration.ts";

const PRELOAD = path.resolve(import.meta.dirname, "movable-clock-preload.cjs");

/** The times that the API server, its controllers and the stand-in node write. */
const STAMPS = new Set([
  "creationTimestamp",
  "deletionTimestamp",
  "finishedAt",
  "lastTransitionTime",
  "lastUpdateTime",
  "startedAt",
  "startTime",
  "time",
]);

/**
 * Lets a test skip minutes or hours. A process that is started with `env` tells the time by this clock. The
 * cluster is shared and keeps real time, so its answers must pass through `restamp` on their way to that process:
 * otherwise a Pod that was created after an hour's skip would seem an hour old.
 *
 * Timers still run in real time, so that a skip times out no call. Follow a skip with an event or a sweep.
 */
export class MovableClock {
  readonly env: Record<string, string>;
  readonly #file: string;
  /** `at` is in real time. */
  readonly #skips: { at: number; by: number }[] = [];

  constructor(directory: string) {
    this.#file = path.join(directory, `clock-${randomUUID().slice(0, 8)}.json`);
    this.env = { NODE_OPTIONS: `--require ${JSON.stringify(PRELOAD)}`, MOVABLE_CLOCK: this.#file };
    this.#publish();
  }

  now(): number {
    return Date.now() + this.#skippedBy(Date.now());
  }

  async skip(milliseconds: number): Promise<void> {
    // Stamps are rounded down to the second, so only a skip on the second tells those before it from those after.
    const at = Math.ceil((Date.now() + 100) / SECOND) * SECOND;
    this.#skips.push({ at, by: milliseconds });
    this.#publish();
    while (Date.now() < at) await sleep(at - Date.now());
  }

  /** Gives each stamp in a JSON document the time that this clock showed when it was made. */
  restamp(json: string): string {
    if (this.#skips.length === 0) return json;
    const skippedBy = (time: number): number => this.#skippedBy(time);
    function moved(this: { deletionGracePeriodSeconds?: number }, key: string, value: unknown): unknown {
      const time = STAMPS.has(key) && typeof value === "string" ? Date.parse(value) : Number.NaN;
      if (Number.isNaN(time)) return value;
      // This one lies ahead, at the end of the grace period.
      const ahead = key === "deletionTimestamp" ? (this.deletionGracePeriodSeconds ?? 0) * SECOND : 0;
      return new Date(time + skippedBy(time - ahead)).toISOString().replace(".000Z", "Z");
    }
    return JSON.stringify(JSON.parse(json, moved));
  }

  #skippedBy(time: number): number {
    return this.#skips.reduce((sum, { at, by }) => (at <= time ? sum + by : sum), 0);
  }

  /** By a rename, so that no reader finds half a file. */
  #publish(): void {
    writeFileSync(`${this.#file}.new`, JSON.stringify(this.#skips));
    renameSync(`${this.#file}.new`, this.#file);
  }
}

import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { Option, program } from "commander";
import { load } from "js-yaml";
import { formatDuration, HOUR } from "../../functions/platform/duration.ts";
import { positive } from "../lab/options.ts";
import { type Check, CHECKS, type Violation } from "./checks/violation.ts";
import { scheduleOf } from "./generate.ts";
import { runAll } from "./pool.ts";
import type { Schedule } from "./schedule.ts";
import { storyOf } from "./story.ts";
import { timeOf } from "./trace.ts";

const SEEDS_SHOWN = 12;

const options = program
  .name("npm run simulate --")
  .description(
    "Plays seeded schedules against a model of a cluster, on a fake clock, and checks the guarantees.",
  )
  .option("--first <seed>", "the first seed", positive, 1)
  .option("--count <number>", "how many seeds", positive, 1000)
  .option("--step <number>", "from seed to seed; with 10, all have the same kind of schedule", positive, 1)
  .option("--parallel <number>", "how many processes", positive, availableParallelism())
  .addOption(new Option("--check <name>", "shrink only a failure of this check").choices(Object.keys(CHECKS)))
  .option("--no-shrink", "only count the failures")
  .option("--trace <seed>", "print all that happens in one seed; with --check, once it is shrunk", positive)
  .option("--story <file>", "print all that happens in a story, as a failure prints it")
  .parse()
  .opts<{
    first: number;
    count: number;
    step: number;
    parallel: number;
    check?: Check;
    shrink: boolean;
    trace?: number;
    story?: string;
  }>();

function describe({ check, at, message }: Violation): string {
  return `${check} at ${timeOf(at)}: ${message}`;
}

function finish(total: number, failed: number): void {
  console.log(`${total - failed} passed, ${failed} failed`);
  process.exitCode = failed > 0 ? 1 : 0;
}

async function traceOne(schedule: Schedule): Promise<void> {
  const { play } = await import("./play.ts");
  console.log(storyOf(schedule));
  const { violations } = await play(schedule, { print: console.log });
  for (const violation of violations) console.log(describe(violation));
  finish(1, Number(violations.length > 0));
}

async function playMany(): Promise<void> {
  const { first, count, step, parallel } = options;
  const startedAt = Date.now();
  let played = 0;
  const tasks = Array.from({ length: count }, (_, index) => ({ seed: first + index * step }));
  const results = await runAll(tasks, parallel, () => {
    if (++played % 1000 === 0 && played < count) console.error(`${played} of ${count} played`);
  });
  const took = formatDuration(Date.now() - startedAt);

  const groups = (Object.keys(CHECKS) as Check[]).flatMap((check) => {
    const failed = results.filter(({ violations }) => violations.some((each) => each.check === check));
    const seeds = failed.map(({ schedule }) => schedule.seed);
    return seeds[0] === undefined ? [] : { check, seeds, seed: seeds[0] };
  });
  const wanted = groups.filter(({ check }) => options.shrink && check === (options.check ?? check));
  const shrunk = await runAll(
    wanted.map(({ seed, check }) => ({ seed, shrinkFor: check })),
    parallel,
  );
  for (const [index, { schedule, violations }] of shrunk.entries()) {
    const lines = violations.filter(({ check }) => check === wanted[index]?.check).map(describe);
    console.log(`// Seed ${schedule.seed}, shrunk. ${lines.join()}\n${storyOf(schedule)}\n`);
  }
  for (const { check, seeds } of groups) {
    const more = seeds.length > SEEDS_SHOWN ? " ..." : "";
    console.log(
      `${check}: ${CHECKS[check]}\n  ${seeds.length} failed: ${seeds.slice(0, SEEDS_SHOWN).join(" ")}${more}`,
    );
  }
  const hours = results.reduce((total, { duration }) => total + duration, 0) / HOUR;
  const cpu = results.reduce((total, result) => total + result.cpu, 0);
  console.log(
    `Played ${Math.round(hours)} hours in ${took}, at ${Math.round(cpu / count)} ms of CPU a schedule.`,
  );
  finish(count, results.filter(({ violations }) => violations.length > 0).length);
}

if (options.story) {
  await traceOne(load(readFileSync(options.story, "utf8").replace(/^\/\/.*/gm, "")) as Schedule);
} else if (options.trace) {
  const [shrunk] = await runAll(options.check ? [{ seed: options.trace, shrinkFor: options.check }] : [], 1);
  await traceOne(shrunk?.schedule ?? scheduleOf(options.trace));
} else await playMany();

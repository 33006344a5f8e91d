import { metIf, type Row } from "./row.ts";

/** Interpolates between the two nearest samples. */
function quantile(samples: readonly number[], share: number): number {
  const sorted = samples.toSorted((a, b) => a - b);
  const position = share * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
  if (below === undefined || above === undefined) throw new Error("There are no samples to summarize.");
  return below + (above - below) * (position % 1);
}

export function median(samples: readonly number[]): number {
  return quantile(samples, 0.5);
}

/** Three significant digits, and never fewer than the whole number has. */
export function figure(value: number): string {
  return value.toLocaleString(
    "en",
    value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 },
  );
}

/** The median and the spread: the middle 80% of ten samples or more, and the whole range of fewer. */
export function summary(samples: readonly number[], unit: string): string {
  const middle = `${figure(median(samples))} ${unit}`;
  if (samples.length === 1) return middle;
  const tail = samples.length >= 10 ? 0.1 : 0;
  return `${middle} (${figure(quantile(samples, tail))}–${figure(quantile(samples, 1 - tail))}, n=${samples.length})`;
}

export interface Pairs {
  ours: number[];
  baseline: number[];
}

/** Takes turns, and swaps who goes first, so that drift in the machine falls on both sides alike. */
export async function interleave(
  { warmUps, samples }: { warmUps: number; samples: number },
  take: Record<keyof Pairs, () => Promise<number>>,
): Promise<Pairs> {
  const pairs: Pairs = { ours: [], baseline: [] };
  for (let round = 0; round < warmUps + samples; round++) {
    const order = round % 2 ? (["ours", "baseline"] as const) : (["baseline", "ours"] as const);
    for (const side of order) {
      const sample = await take[side]();
      if (round >= warmUps) pairs[side].push(sample);
    }
  }
  return pairs;
}

/** The row for times in milliseconds, whose medians may be `factor` apart. */
export function ratioRow(what: string, { ours, baseline }: Pairs, baselineName: string, factor: number): Row {
  const ratio = median(ours) / median(baseline);
  return {
    what,
    result: `${summary(ours, "ms")}: ${figure(ratio)}×`,
    baseline: `${baselineName}: ${summary(baseline, "ms")}`,
    target: `at most ${factor}×`,
    verdict: metIf(ratio <= factor),
  };
}

export async function millisecondsOf(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

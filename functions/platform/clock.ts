/** Time, as something that a test can replace. */
export interface Clock {
  /** Milliseconds since 1970. */
  now(): number;
  /** Returns the way to cancel the call. */
  after(milliseconds: number, call: () => void): () => void;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  after(milliseconds, call) {
    const timer = setTimeout(call, milliseconds);
    return () => clearTimeout(timer);
  },
};

export function sleep(clock: Clock, milliseconds: number): Promise<void> {
  return new Promise((resolve) => clock.after(milliseconds, resolve));
}

/** Infinity if none of the times is still to come. */
export function soonestAfter(now: number, times: (number | undefined)[]): number {
  return times.reduce<number>(
    (soonest, at = Infinity) => (at > now ? Math.min(soonest, at) : soonest),
    Infinity,
  );
}

import { formatDuration } from "./duration.ts";

/**
 * Runs work with a signal that aborts after a time, or with `parent`. `AbortSignal.any` with
 * `AbortSignal.timeout` would be shorter, but on Node 20 the pair leaks and can be collected before it fires.
 */
export async function withDeadline<T>(
  milliseconds: number,
  parent: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const follow = (): void => controller.abort(parent?.reason);
  const timer = setTimeout(
    () => controller.abort(new Error(`timed out after ${formatDuration(milliseconds)}`)),
    milliseconds,
  );
  if (parent?.aborted) follow();
  parent?.addEventListener("abort", follow);
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    parent?.removeEventListener("abort", follow);
  }
}

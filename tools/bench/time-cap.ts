import { formatDuration } from "../../functions/platform/values.ts";

/** Fails if `work` takes longer. The work goes on until what it talks to is stopped. */
export async function capped<T>(milliseconds: number, work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_resolve, reject) => {
    timer = setTimeout(
      () => reject(new Error(`It took over ${formatDuration(milliseconds)}.`)),
      milliseconds,
    );
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

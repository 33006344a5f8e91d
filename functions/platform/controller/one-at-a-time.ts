/** Runs a job once at a time. Callers who come during a run share the next, so each gets one begun after it asked. */
export class OneAtATime<T> {
  #running: Promise<unknown> = Promise.resolve();
  #next: Promise<T> | undefined;

  run(job: () => Promise<T>): Promise<T> {
    if (!this.#next) {
      this.#next = this.#running.then(() => {
        this.#next = undefined;
        return job();
      });
      this.#running = this.#next.catch(() => undefined);
    }
    return this.#next;
  }
}

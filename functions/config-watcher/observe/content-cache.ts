import { SECOND } from "../../platform/duration.ts";
import { failedWith } from "../../platform/kubernetes/errors.ts";
import { keyOf } from "../../platform/kubernetes/resources.ts";
import { isInScope } from "../analyze/change/scope.ts";
import type { Context } from "../context.ts";
import type { Content, ObjectRef } from "../model.ts";
import { readConfig } from "./object.ts";

/** Workloads share most of their objects, and are read in bursts. */
const GOOD_FOR = 2 * SECOND;

/** The hashes of the other objects that a restart's workloads refer to. One that we may not read stays unknown. */
export class ContentCache {
  readonly contents = new Map<string, Content | null>();
  readonly versions = new Map<string, string>();
  readonly #reads = new Map<string, { at: number; done: Promise<void> }>();

  async read(context: Context, ref: ObjectRef): Promise<void> {
    if (!isInScope(ref, context.settings)) return;
    const key = keyOf(ref);
    const now = context.clock.now();
    if (now - (this.#reads.get(key)?.at ?? -Infinity) > GOOD_FOR) {
      const done = readConfig(context, ref).then(
        (config) => {
          this.contents.set(key, config?.content ?? null);
          if (config) this.versions.set(key, config.resourceVersion);
        },
        (error: unknown) => {
          if (failedWith(error, "forbidden")) return;
          this.#reads.delete(key);
          throw error;
        },
      );
      this.#reads.set(key, { at: now, done });
    }
    await this.#reads.get(key)?.done;
  }
}

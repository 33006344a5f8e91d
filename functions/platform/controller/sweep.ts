import pLimit from "p-limit";
import { messageOf } from "../error-message.ts";
import type { Page } from "../kubernetes/client.ts";
import { failedWith } from "../kubernetes/errors.ts";
import { addressOf, keyOf, type ObjectRef, type ResourceType } from "../kubernetes/resources.ts";
import { formatSelector } from "../kubernetes/selector.ts";
import { truncate } from "../printable.ts";
import type { Context, Controller } from "./controller.ts";
import { missingPermission } from "./events.ts";
import {
  type Cursor,
  type Ledger,
  NO_LEDGER,
  type SweepEvent,
  type SweepSummary,
  type SweepTasks,
} from "./ledger.ts";
import { covers, type Scope } from "./scope.ts";
import type { CallOutcome } from "./self-call.ts";
import type { RuntimeSettings } from "./settings.ts";

/** As kubectl asks for. The client asks for fewer where the objects are large. */
const PAGE_SIZE = 500;
const AT_ONCE = 8;

export interface SweepOptions extends Pick<Context, "kubernetes" | "clock" | "log" | "metrics"> {
  settings: Pick<RuntimeSettings, "scope" | "labels">;
  /** Reconciles an object that may need it. */
  visit: (ref: ObjectRef, uid: string | undefined) => Promise<{ outcome: string } | undefined>;
  /** Asked before each page but the first. */
  isOutOfTime: () => boolean;
  pageSize?: number;
  tell?: SweepTasks["tell"];
  selfCall?: Promise<CallOutcome | undefined>;
}

/** One list of objects: a kind in a namespace, or everywhere. */
export interface Source {
  id: string;
  type: ResourceType;
  namespace: string | undefined;
  /** Narrows the built-in source's watch. */
  labelSelector?: string | undefined;
}

export function sourcesOf(kinds: ResourceType[], { everywhere, named }: Scope): Source[] {
  return kinds.flatMap((type) =>
    (everywhere || !type.namespaced ? [undefined] : named).map((namespace) => ({
      id: `${type.kind}/${namespace ?? "*"}`,
      type,
      namespace,
    })),
  );
}

/** Finds what events missed, from the metadata of every object. */
export async function sweep(controller: Controller, options: SweepOptions): Promise<SweepSummary> {
  const ledger = (await controller.openLedger?.(options)) ?? NO_LEDGER;
  const sources = sourcesOf(controller.kinds, options.settings.scope);
  const first = sources.findIndex(({ id }) => id === ledger.resumeAt?.source);
  const resumeAt = first < 0 ? undefined : ledger.resumeAt;

  const run = new Sweep(controller, options, ledger, resumeAt);
  const stop = await run.scanAll(sources.slice(Math.max(0, first)), resumeAt);
  const stoppedAt = stop && { ...stop, failures: run.summary.failures, problem: run.summary.problem };
  const { outcomes } = run;
  await ledger.close(
    { stoppedAt, sawEverything: !resumeAt, outcomes, selfCall: await options.selfCall },
    run,
  );
  return { ...run.summary, finished: !stoppedAt };
}

class Sweep implements SweepTasks {
  readonly summary: SweepTasks["summary"];
  readonly outcomes = new Map<string, ObjectRef[]>();
  readonly #controller: Controller;
  readonly #options: SweepOptions;
  readonly #ledger: Ledger;
  readonly #limit = pLimit(AT_ONCE);

  constructor(controller: Controller, options: SweepOptions, ledger: Ledger, resumeAt: Cursor | undefined) {
    this.#controller = controller;
    this.#options = options;
    this.#ledger = ledger;
    const { failures = 0, problem } = resumeAt ?? {};
    this.summary = { watched: 0, visited: 0, removed: 0, failures, problem };
  }

  /** Returns where it stopped, if it ran out of time. */
  async scanAll(sources: Source[], resumeAt: Cursor | undefined): Promise<Cursor | undefined> {
    for (const [index, source] of sources.entries()) {
      const start = (index === 0 && resumeAt) || { source: source.id, after: "" };
      if (index > 0 && this.#options.isOutOfTime()) return start;
      const stoppedAt = await this.#scan(source, start).catch((error: unknown) =>
        this.#fail(source.id, error),
      );
      if (stoppedAt) return stoppedAt;
    }
    return undefined;
  }

  visit(ref: ObjectRef, uid?: string): Promise<void> {
    this.summary.visited++;
    return this.attempt(keyOf(ref), async () => {
      const result = await this.#options.visit(ref, uid);
      if (!result) return;
      if (!this.outcomes.has(result.outcome)) this.outcomes.set(result.outcome, []);
      this.outcomes.get(result.outcome)?.push(ref);
    });
  }

  tell(ref: ObjectRef, uid: string, event: SweepEvent): void {
    this.#options.tell?.(ref, uid, event);
  }

  attempt(subject: string, work: () => Promise<void>): Promise<void> {
    return this.#limit(work).catch((error: unknown) => this.#fail(subject, error));
  }

  async #scan(source: Source, start: Cursor): Promise<Cursor | undefined> {
    const { scope } = this.#options.settings;
    // Lists come sorted by namespace and name, so a recorded object that a page has passed over is gone.
    const expected = this.#ledger.recorded
      .filter((ref) => isListedBy(source, ref) && covers(scope, ref.namespace))
      .map((ref) => ({ ref, position: positionOf(ref) }))
      .filter(({ position }) => position > start.after)
      .sort((a, b) => (a.position < b.position ? 1 : -1));

    let cursor = start;
    for await (const page of this.#pages(source, start.token)) {
      const last = page.items.at(-1)?.metadata;
      const after = last ? positionOf(last) : cursor.after;
      cursor = { source: source.id, token: page.continue, after };
      const { work, watched } = this.#meet(source.type, page);
      const passed = page.continue ? expected.findLastIndex(({ position }) => position > after) + 1 : 0;
      for (const { ref, position } of expected.splice(passed))
        if (!watched.has(position)) work.push(this.#ledger.miss(ref, this));
      await Promise.all(work);
      if (page.continue && this.#options.isOutOfTime()) return cursor;
    }
    return undefined;
  }

  #meet({ kind }: ResourceType, { items }: Page<object>): { work: Promise<void>[]; watched: Set<string> } {
    const work: Promise<void>[] = [];
    const watched = new Set<string>();
    for (const { metadata } of items) {
      const ref = { kind, namespace: metadata.namespace, name: metadata.name };
      if (!covers(this.#options.settings.scope, ref.namespace) || !this.#controller.wants(metadata, ref))
        continue;
      const verdict = this.#ledger.meet(ref, metadata, this);
      if (verdict !== "unwatched") watched.add(positionOf(ref));
      if (verdict === "due") work.push(this.visit(ref, metadata.uid));
    }
    this.summary.watched += watched.size;
    return { work, watched };
  }

  async *#pages(source: Source, token: string | undefined): AsyncGenerator<Page<object>> {
    const { kubernetes, settings, pageSize = PAGE_SIZE } = this.#options;
    const labelSelector = formatSelector(settings.labels) || undefined;
    const options = { metadataOnly: true, limit: pageSize, labelSelector, continue: token };
    try {
      yield* kubernetes.pages(addressOf(source.type, source.namespace), options);
    } catch (error) {
      // A token lasts about as long as the gap between sweeps. Its refusal brings one that goes on from the same object.
      if (!failedWith(error, "expired") || !error.continueToken || error.continueToken === token) throw error;
      yield* this.#pages(source, error.continueToken);
    }
  }

  #fail(subject: string, error: unknown): undefined {
    const cause = failedWith(error, "forbidden")
      ? missingPermission(this.#controller.name, error).message
      : messageOf(error);
    this.summary.failures++;
    this.summary.problem ??= truncate(`${subject}: ${cause}`, 600);
    this.#options.log.warn(`The sweep passed over ${subject}: ${cause}`);
    return undefined;
  }
}

function isListedBy({ type, namespace }: Source, ref: ObjectRef): boolean {
  return type.kind === ref.kind && (namespace === undefined || namespace === ref.namespace);
}

function positionOf({ namespace, name }: Pick<ObjectRef, "namespace" | "name">): string {
  return `${namespace}/${name}`;
}

import pLimit from "p-limit";
import { messageOf } from "../platform/error-message.ts";
import type { Page } from "../platform/kubernetes/client.ts";
import { failedWith } from "../platform/kubernetes/errors.ts";
import { formatSelector } from "../platform/kubernetes/selector.ts";
import type { Log } from "../platform/log.ts";
import { truncate } from "../platform/printable.ts";
import { permissionNotice } from "./act/action-errors.ts";
import { keyIdOf } from "./analyze/detect/fingerprint.ts";
import { isInScope, isWatched, watchedKinds } from "./analyze/scope.ts";
import type { Cluster } from "./context.ts";
import { keyOf, type ObjectKind, type ObjectRef, type Rules } from "./model.ts";
import { objectsOf } from "./observe/object.ts";
import type { Cursor } from "./state/install-record.ts";
import { recordName } from "./state/store.ts";
import { type Entry, readLedger, removeDeadWaves } from "./sweep-ledger.ts";

/** Metadata can hold 256 KiB of annotations, so this bounds a page at 25 MiB. */
const PAGE_SIZE = 100;
const AT_ONCE = 8;

export interface SweepOptions {
  /** Takes one look at an object that may need it. */
  visit: (ref: ObjectRef, uid: string | undefined) => Promise<void>;
  /** Asked before each page but the first. */
  isOutOfTime: () => boolean;
  log: Log;
}

export interface SweepSummary {
  /** False if it ran out of time. The next sweep goes on from there. */
  finished: boolean;
  watched: number;
  visited: number;
  removed: number;
  failures: number;
  /** The first failure. */
  problem?: string;
}

/** One list of objects: a kind in a namespace, or everywhere. */
export interface Source {
  id: string;
  kind: ObjectKind;
  namespace: string | undefined;
}

export function sourcesOf(rules: Rules): Source[] {
  const namespaces = rules.scope.everywhere ? [undefined] : rules.scope.named;
  return watchedKinds(rules).flatMap((kind) =>
    namespaces.map((namespace) => ({ id: `${kind}/${namespace ?? "*"}`, kind, namespace })),
  );
}

/** Finds what events missed, by comparing every record with its object's metadata. */
export async function sweep(cluster: Cluster, options: SweepOptions): Promise<SweepSummary> {
  const { state, settings } = cluster;
  const { cursor } = await state.updateInstall((install) => ({
    ...install,
    firstSweepAt: install.firstSweepAt ?? Date.now(),
  }));
  const run = new Sweep(cluster, options, await readLedger(state, Date.now()));

  const sources = sourcesOf(settings);
  const first = sources.findIndex(({ id }) => id === cursor?.source);
  const stoppedAt = await run.scanAll(sources.slice(Math.max(0, first)), first < 0 ? undefined : cursor);
  if (!stoppedAt) await run.tidy({ sawEverything: first < 0 });

  const { failures, problem } = run.summary;
  await state.updateInstall((install) => ({
    ...install,
    cursor: stoppedAt,
    lastSweep: stoppedAt ? install.lastSweep : { finishedAt: Date.now(), failures, problem },
  }));
  return { ...run.summary, finished: !stoppedAt };
}

class Sweep {
  readonly summary: Omit<SweepSummary, "finished"> = { watched: 0, visited: 0, removed: 0, failures: 0 };
  readonly #cluster: Cluster;
  readonly #options: SweepOptions;
  /** Entries leave as their watched objects are met. */
  readonly #ledger: Map<string, Entry>;
  readonly #keyId: string | undefined;
  readonly #limit = pLimit(AT_ONCE);

  constructor(cluster: Cluster, options: SweepOptions, ledger: Map<string, Entry>) {
    this.#cluster = cluster;
    this.#options = options;
    this.#ledger = ledger;
    const { fingerprintKey } = cluster.settings;
    this.#keyId = fingerprintKey ? keyIdOf(fingerprintKey) : undefined;
  }

  /** Returns where it stopped, if it ran out of time. */
  async scanAll(sources: Source[], resume: Cursor | undefined): Promise<Cursor | undefined> {
    for (const [index, source] of sources.entries()) {
      const start = (index === 0 && resume) || { source: source.id, after: "" };
      if (index > 0 && this.#options.isOutOfTime()) return start;
      const stoppedAt = await this.#scan(source, start).catch((error: unknown) =>
        this.#fail(source.id, error),
      );
      if (stoppedAt) return stoppedAt;
    }
    return undefined;
  }

  /** Sees to the records that no list covers, and to old waves. */
  async tidy({ sawEverything }: { sawEverything: boolean }): Promise<void> {
    const { state, settings } = this.#cluster;
    const trustsAbsence = sawEverything && this.summary.failures === 0;
    const strays = [...this.#ledger.values()].filter(({ ref }) =>
      ref ? !isInScope(ref, settings) : trustsAbsence,
    );
    await Promise.all(strays.map((entry) => this.#retire(entry)));
    await this.#attempt(
      "old waves",
      async () => void (this.summary.removed += await removeDeadWaves(state, Date.now())),
    );
  }

  async #scan(source: Source, start: Cursor): Promise<Cursor | undefined> {
    const { settings } = this.#cluster;
    // Lists come sorted by namespace and name, so a record that a page has passed over has no watched object.
    const expected = [...this.#ledger.values()]
      .flatMap((entry) =>
        entry.ref && covers(source, entry.ref) && isInScope(entry.ref, settings)
          ? { entry, position: positionOf(entry.ref) }
          : [],
      )
      .filter(({ position }) => position > start.after)
      .sort((a, b) => (a.position < b.position ? 1 : -1));

    for (let cursor = start; ;) {
      const page = await this.#page(source, cursor.token);
      const last = page.items.at(-1)?.metadata;
      cursor = { source: source.id, token: page.continue, after: last ? positionOf(last) : cursor.after };
      const work = page.items.map(({ metadata }) => this.#meet(source.kind, metadata));
      for (
        let next = expected.at(-1);
        next && (!page.continue || next.position <= cursor.after);
        next = expected.at(-1)
      ) {
        expected.pop();
        if (this.#ledger.has(next.entry.lease)) work.push(this.#retire(next.entry));
      }
      await Promise.all(work);
      if (!page.continue) return undefined;
      if (this.#options.isOutOfTime()) return cursor;
    }
  }

  async #page(source: Source, token: string | undefined): Promise<Page<object>> {
    const { kubernetes, settings } = this.#cluster;
    const options = {
      metadataOnly: true,
      limit: PAGE_SIZE,
      labelSelector: formatSelector(settings.labels) || undefined,
    };
    const address = objectsOf(source.kind)(source.namespace);
    try {
      return await kubernetes.page(address, { ...options, continue: token });
    } catch (error) {
      // A token lasts about as long as the gap between sweeps. Its refusal brings one that goes on from the same object.
      if (!failedWith(error, "expired") || !error.continueToken) throw error;
      return kubernetes.page(address, { ...options, continue: error.continueToken });
    }
  }

  #meet(kind: ObjectKind, metadata: Page<object>["items"][number]["metadata"]): Promise<void> {
    const { settings } = this.#cluster;
    const ref = { kind, namespace: metadata.namespace ?? "", name: metadata.name };
    if (!isWatched(ref, metadata, settings)) return Promise.resolve();
    this.summary.watched++;
    const lease = recordName(ref);
    const entry = this.#ledger.get(lease);
    this.#ledger.delete(lease);
    // A new key must be noticed before the Secret's next edit, or that edit would be taken for the change of key.
    const keyId = kind === "Secret" ? this.#keyId : undefined;
    const isSettled =
      entry?.resourceVersion === metadata.resourceVersion &&
      !entry.owed &&
      !entry.gone &&
      entry.keyId === keyId;
    return isSettled ? Promise.resolve() : this.#visit(ref, metadata.uid);
  }

  async #retire({ lease, leaseVersion, ref, dead, gone, owed }: Entry): Promise<void> {
    if (dead) {
      await this.#attempt(lease, async () => {
        if (await this.#cluster.state.remove(lease, leaseVersion)) this.summary.removed++;
      });
    } else if (ref && (owed || !gone)) await this.#visit(ref, undefined);
  }

  #visit(ref: ObjectRef, uid: string | undefined): Promise<void> {
    this.summary.visited++;
    return this.#attempt(keyOf(ref), () => this.#options.visit(ref, uid));
  }

  #attempt(subject: string, work: () => Promise<void>): Promise<void> {
    return this.#limit(work).catch((error: unknown) => this.#fail(subject, error));
  }

  #fail(subject: string, error: unknown): undefined {
    const problem = `${subject}: ${failedWith(error, "forbidden") ? permissionNotice(error).message : messageOf(error)}`;
    this.summary.failures++;
    this.summary.problem ??= truncate(problem, 600);
    this.#options.log.warn(`The sweep passed over ${problem}`);
    return undefined;
  }
}

function covers({ kind, namespace }: Source, ref: ObjectRef): boolean {
  return kind === ref.kind && (namespace === undefined || namespace === ref.namespace);
}

function positionOf({ namespace, name }: { namespace?: string; name: string }): string {
  return `${namespace}/${name}`;
}

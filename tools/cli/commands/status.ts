import { setTimeout as sleep } from "node:timers/promises";
import { formatDuration, SECOND } from "../../../functions/platform/duration.ts";
import { failedWith } from "../../../functions/platform/kubernetes/errors.ts";
import { count, listOf } from "../../../functions/platform/phrases.ts";
import { EXIT, type ExitCode, explain, UsageError } from "../exit.ts";
import { findInstallation, type Installation, whyOutOfScope, withSecrets } from "../installation.ts";
import { type ObjectStatus, readStatus, readStatuses } from "../object-status.ts";
import { formatName, type Options, parseName } from "../options.ts";
import { ago, type Colour, printData, printTable, remark, say, timestamp, warn } from "../output.ts";
import { ProgressBar } from "../progress-bar.ts";

export interface StatusOptions extends Options {
  wait?: boolean | undefined;
  /** Milliseconds. */
  timeout: number;
}

type Reader = () => Promise<ObjectStatus[]>;

const COLOURS: Record<string, Colour> = { current: "green", blocked: "red", stalled: "red", held: "red" };

const MAX_WORKLOADS_SHOWN = 10;

export async function status(name: string | undefined, options: StatusOptions): Promise<ExitCode> {
  if (name !== undefined && options.allNamespaces)
    throw new UsageError("A NAME is looked up in one namespace. Leave out -A, or the NAME.");
  const named = name === undefined ? undefined : parseName(name);
  const installation = await findInstallation(options);
  const { home, namespace, state } = installation;
  const problem = whyOutOfScope(installation, { kind: named?.kind ?? "ConfigMap", namespace });
  if (problem && !options.allNamespaces) throw new Error(problem);
  if (!installation.found)
    warn(
      `No install was found for namespace ${namespace}. Name its namespace with --state-namespace, or run config-watcher install.`,
    );

  const cluster =
    named?.kind === "ConfigMap" ? installation : await includeSecrets(installation, !named && !options.wait);
  const read: Reader = named
    ? async () => [await readStatus(cluster, { ...named, namespace })]
    : () => readStatuses(cluster, options.allNamespaces ? undefined : namespace);
  const { items, code } = options.wait
    ? await waitFor(read, options.timeout, named !== undefined)
    : { items: await read(), code: EXIT.ok };

  const { pausedAt, lastSweep } = await state.readInstall();
  if (options.output) {
    const install = {
      namespace: home,
      pausedAt: timestamp(pausedAt),
      lastSweepAt: timestamp(lastSweep?.finishedAt),
    };
    printData(options.output, { install, items });
  } else print(items, options.allNamespaces ? undefined : namespace);
  if (pausedAt !== undefined) warn("The install is paused, and restarts nothing. Run config-watcher resume.");
  if (options.wait) items.forEach(warnOfOutcome);
  if (code === EXIT.attention && items.some((item) => item.state === "stalled"))
    remark("A restart has stalled. Mend what blocks it, and it resumes by the next sweep.");
  if (code === EXIT.timeout)
    remark(
      `Not finished after ${formatDuration(options.timeout)}. Raise --timeout, or run config-watcher doctor.`,
    );
  return code;
}

function isCancelled({ state, lastChange }: ObjectStatus): boolean {
  return state === "current" && lastChange?.outcome === "RestartCancelled";
}

/** Nothing is pending after these two, and yet Pods may hold old content. */
function warnOfOutcome(item: ObjectStatus): void {
  const { state, lastChange, namespace } = item;
  const object = `${formatName(item)} in ${namespace}`;
  if (isCancelled(item))
    warn(
      `The restart for ${object} was cancelled by ${lastChange?.cancelledBy ?? "an unknown user"}, so Pods may hold old content. Its next change restarts them.`,
    );
  if (state === "current" && lastChange?.outcome === "ImmutableRecreated")
    warn(
      `${object} is immutable and was recreated, so even its new Pods may hold the old content. Create the content under a new name.`,
    );
}

/** A listing may go on without Secrets. A gate may not, or it would pass while one has a restart pending. */
function includeSecrets(installation: Installation, optional: boolean): Promise<Installation> {
  return withSecrets(installation).catch((error: unknown) => {
    if (!optional) throw error;
    warn(`Secrets are left out. ${explain(error)}`);
    return installation;
  });
}

async function waitFor(
  read: Reader,
  timeout: number,
  isNamed: boolean,
): Promise<{ items: ObjectStatus[]; code: ExitCode }> {
  const deadline = Date.now() + timeout;
  const bar = new ProgressBar();
  // A finished restart leaves its record, but its Pods must stay in the count.
  const totals = new Map<string, number>();
  try {
    for (let items = await read(); ;) {
      const open = items.filter(({ state }) => state !== "current");
      for (const item of open) totals.set(`${item.namespace} ${formatName(item)}`, item.progress?.total ?? 0);
      const total = [...totals.values()].reduce((sum, each) => sum + each, 0);
      const left = open.reduce(
        (sum, { progress }) => sum + (progress ? progress.total - progress.replaced : 0),
        0,
      );
      if (totals.size > 0) bar.show(total - left, total, listOf(open.map(caption), 2) || "done");

      // Someone else's cancel of last week must not fail every pipeline in the namespace.
      const awaited = items.filter((item) => isNamed || totals.has(`${item.namespace} ${formatName(item)}`));
      if (open.length === 0) return { items, code: awaited.some(isCancelled) ? EXIT.attention : EXIT.ok };
      if (open.some(({ state }) => state === "stalled")) return { items, code: EXIT.attention };
      if (Date.now() >= deadline) return { items, code: EXIT.timeout };
      await sleep(Math.min(SECOND, deadline - Date.now()));
      try {
        items = await read();
      } catch (error) {
        // The restart outlives an API server's hiccup, so the wait should too.
        if (!failedWith(error, "transient") || Date.now() >= deadline) throw error;
      }
    }
  } finally {
    bar.clear();
  }
}

function caption(item: ObjectStatus): string {
  return `${formatName(item)} ${item.state}${item.blockers[0] ? ` (${item.blockers[0].reason})` : ""}`;
}

function print(items: ObjectStatus[], namespace: string | undefined): void {
  if (items.length === 0) {
    remark(
      `No object is watched${namespace ? ` in namespace ${namespace}` : ""}. Annotate one with k8spatterns.io/podDeleteSelector.`,
    );
    return;
  }
  const rows = items.map((item) => {
    const { state, progress, lastChange, blockers } = item;
    return [
      ...(namespace ? [] : [item.namespace]),
      formatName(item),
      { text: state, colour: COLOURS[state] ?? "yellow" },
      progress ? `${progress.replaced}/${progress.total}` : "-",
      lastChange?.at ? ago(Date.parse(lastChange.at)) : "-",
      listOf(lastChange?.keys ?? [], 3) || "-",
      blockers[0]?.reason ?? lastChange?.outcome ?? "",
    ];
  });
  printTable(
    [...(namespace ? [] : ["NAMESPACE"]), "NAME", "STATE", "REPLACED", "LAST CHANGE", "KEYS", "REASON"],
    rows,
  );
  for (const item of items.filter(({ blockers }) => blockers.length > 0)) {
    say();
    printBlockers(item);
  }
}

function printBlockers(item: ObjectStatus): void {
  const { namespace, blockers, blockedWorkloads = 0 } = item;
  const total =
    blockedWorkloads > 0 ? `: ${count(blockedWorkloads, "workload")} blocked, the worst first` : "";
  say({ text: `${formatName(item)} in ${namespace}`, colour: "bold" }, total);
  const shown = [...new Set(blockers.flatMap(({ workload }) => workload ?? []))].slice(
    0,
    MAX_WORKLOADS_SHOWN,
  );
  for (const { reason, message, workload } of blockers)
    if (workload === undefined || shown.includes(workload))
      say("  ", { text: reason, colour: "yellow" }, `${workload ? ` (${workload})` : ""}: ${message}`);
  if (blockedWorkloads > shown.length)
    say(`  And ${blockedWorkloads - shown.length} more. -o json lists them all.`);
}

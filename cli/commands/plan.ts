import pLimit from "p-limit";
import { isConfidential, isWatched, type ObjectRef } from "../../functions/config-watcher/api.ts";
import { count, listOf } from "../../functions/platform/phrases.ts";
import { EXIT, type ExitCode, explain, UsageError } from "../exit.ts";
import {
  findInstallation,
  type Installation,
  whyOutOfScope,
  withGrants,
  withSecrets,
} from "../installation.ts";
import { objectsInScope } from "../inventory.ts";
import { formatName, type Options } from "../options.ts";
import { printData, printTable, remark, say, warn } from "../output.ts";
import type { FileObject } from "../plan/config-file.ts";
import { emptyForecast, type Forecast, forecastFile, forecastLive } from "../plan/forecast.ts";
import { readManifests } from "../plan/manifest-files.ts";
import { parseObjectOrWorkload } from "../workload-names.ts";
import { resolveNames, unlessUnseen } from "../workload-objects.ts";

export interface PlanOptions extends Options {
  filename?: string[] | undefined;
  recursive?: boolean | undefined;
}

const AT_ONCE = 8;

const HEADINGS: Record<Forecast["basis"], string> = {
  owed: "a restart is pending, and this is what is left of it",
  everyKey: "nothing is pending, so this is what a change of every key would do",
  file: "what applying the file would do",
  newObject: "it does not exist yet, and this is what creating it would do",
};

export async function plan(name: string | undefined, options: PlanOptions): Promise<ExitCode> {
  const { filename, allNamespaces, recursive } = options;
  if (name !== undefined && allNamespaces)
    throw new UsageError("A NAME is looked up in one namespace. Leave out -A, or the NAME.");
  if (name === undefined ? !filename && !allNamespaces : filename)
    throw new UsageError("Give either a NAME or -f FILE, or -A, as in: config-watcher plan webapp-config");
  if (recursive && !filename)
    throw new UsageError("-R reads the subdirectories of a directory. Give one with -f.");
  const { items, unseen } =
    name === undefined
      ? { items: await (filename ? planFiles : planAll)(options), unseen: [] }
      : await planLive(name, options);
  if (options.output) printData(options.output, { items, unseen: unseen.length > 0 ? unseen : undefined });
  else items.forEach(print);
  return unlessUnseen(items.some(({ blocked }) => blocked) ? EXIT.attention : EXIT.ok, { unseen });
}

async function planLive(name: string, options: Options): Promise<{ items: Forecast[]; unseen: string[] }> {
  const wanted = parseObjectOrWorkload(name);
  const installation = await locate(options);
  const { objects, unseen } = await resolveNames(installation, [wanted]);
  const items = await pLimit(AT_ONCE).map(objects, async (named) => {
    const ref = { ...named, namespace: installation.namespace };
    const problem = whyOutOfScope(installation, ref);
    if (problem) throw new Error(problem);
    return forecastLive(isConfidential(ref) ? await withSecrets(installation) : installation, ref);
  });
  return { items, unseen };
}

async function planAll(options: Options): Promise<Forecast[]> {
  const located = await locate(options);
  const installation = await withSecrets(located).catch((error: unknown) => {
    warn(`Secrets are left out. ${explain(error)}`);
    return located;
  });
  const watched = new Map<string, ObjectRef[]>();
  for await (const { ref, metadata } of objectsInScope(installation, undefined)) {
    if (isWatched(ref, metadata, installation.settings))
      watched.set(ref.namespace, [...(watched.get(ref.namespace) ?? []), ref]);
  }
  if (watched.size === 0) remark("No object is watched. Annotate one with k8spatterns.io/podDeleteSelector.");

  const items: Forecast[] = [];
  for (const namespace of [...watched.keys()].sort()) {
    // The function's rights can differ from one namespace to the next.
    const there = await withGrants({ ...installation, namespace });
    items.push(
      ...(await pLimit(AT_ONCE).map(watched.get(namespace) ?? [], (ref) => forecastLive(there, ref))),
    );
  }
  return items;
}

async function planFiles(options: PlanOptions): Promise<Forecast[]> {
  const installations = new Map<string | undefined, Installation>();
  const items: Forecast[] = [];
  for (const object of await readObjects(options)) {
    const namespace = object.namespace ?? options.namespace;
    const installation = installations.get(namespace) ?? (await locate({ ...options, namespace }));
    installations.set(namespace, installation);
    const ref = { kind: object.kind, name: object.name, namespace: installation.namespace };
    const problem = whyOutOfScope(installation, ref);
    if (problem) items.push(emptyForecast(ref, "file", [problem]));
    else
      items.push(
        await forecastFile(isConfidential(ref) ? await withSecrets(installation) : installation, ref, object),
      );
  }
  return items;
}

async function locate(options: Options): Promise<Installation> {
  const installation = await findInstallation(options);
  if (!installation.found)
    warn(`No install was found for namespace ${installation.namespace}, so this is what a new one would do.`);
  return withGrants(installation);
}

async function readObjects(options: PlanOptions): Promise<FileObject[]> {
  const { filename = [], recursive = false, namespace, allNamespaces } = options;
  const { objects, passedOver } = await readManifests(filename, recursive);
  if (passedOver.length > 0)
    remark(
      `Passed over ${count(passedOver.length, "object")} of other kinds: ${listOf([...new Set(passedOver)])}.`,
    );
  const stray = objects.find((each) => namespace && each.namespace && each.namespace !== namespace);
  if (stray && !allNamespaces)
    throw new UsageError(
      `The file puts ${formatName(stray)} in namespace ${stray.namespace}, not ${namespace}. Leave out -n.`,
    );
  return objects;
}

function print(forecast: Forecast, index: number): void {
  const { namespace, basis, watched, blocked, keys, pods, workloads, budgets, notices, notes } = forecast;
  if (index > 0) say();
  const heading = watched || basis === "owed" ? HEADINGS[basis] : "not watched";
  say({ text: `${formatName(forecast)} in ${namespace}`, colour: "bold" }, `: ${heading}.`);
  const described = keys.map(
    ({ name, change, ignored }) => `${name} (${change}${ignored ? ", ignored" : ""})`,
  );
  if (keys.length > 0) say(`Keys: ${listOf(described, 20)}`);
  else if (basis === "file" && watched) say("No key differs from the live object.");

  if (workloads.length > 0) {
    say();
    printTable(
      ["WORKLOAD", "STRATEGY", "CANARY", "WAITS FOR", "WHY"],
      workloads.map(({ name, strategy, canary, gates, why, notReloaded }) => [
        name ?? "-",
        strategy,
        canary ? "yes" : "-",
        gates.map((gate) => gate.name).join(", ") || "-",
        [notReloaded && `no reload: ${notReloaded}`, why && `auto: ${why}`].filter(Boolean).join("; "),
      ]),
    );
  }
  if (pods.length > 0) {
    say();
    printTable(
      ["WAVE", "POD", "WORKLOAD", "ACTION", "REASON"],
      pods.map(({ wave, name, workload, action, reason }) => [
        String(wave ?? "-"),
        name,
        workload ?? "-",
        action,
        reason ?? "",
      ]),
    );
    say();
  }
  for (const { name, disruptionsAllowed, surges } of budgets.filter(({ blocks }) => !blocks))
    say(
      surges
        ? `PodDisruptionBudget ${name} lets each old Pod go once an extra Pod is Ready.`
        : `PodDisruptionBudget ${name} allows ${count(disruptionsAllowed, "eviction")} at a time, and narrows any larger wave.`,
    );
  for (const { reason, type, message } of notices)
    say({ text: reason, colour: type === "Warning" ? "yellow" : undefined }, `: ${message}`);
  for (const note of notes) say(note);

  say(blocked ? { text: "A restart would be blocked.", colour: "red" } : summarize(forecast));
}

function summarize({ pods, workloads, notices }: Forecast): string {
  if (notices.some(({ reason }) => reason === "DryRun")) return "No Pod would restart.";
  const reloaded = pods.filter(({ action }) => action === "reload").length;
  const restarted = pods.filter(({ action }) => action !== "skip").length - reloaded;
  const jobs = workloads.filter(({ strategy }) => strategy === "job").length;
  return [
    `${restarted === 0 ? "No Pod" : count(restarted, "Pod")} would restart.`,
    reloaded > 0 && `${count(reloaded, "Pod")} would reload in place.`,
    jobs > 0 && `${count(jobs, "Job")} would run.`,
  ]
    .filter(Boolean)
    .join(" ");
}

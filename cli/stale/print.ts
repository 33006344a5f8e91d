import { count, listOf } from "../../functions/platform/phrases.ts";
import { formatName } from "../options.ts";
import { ago, printTable, say, timestamp } from "../output.ts";
import type { Remedy } from "./remedy.ts";
import type { StaleWorkload } from "./report.ts";
import type { Staleness, Way } from "./verdict.ts";

export type Row = StaleWorkload & { remedy: Remedy };

const CANNOT = "the Pod cannot have the new content until it restarts";
const GONE = "the Pod runs on what is no longer there, and a new one could not start";

const LEGEND: Record<Way, { word: string; meaning: string }> = {
  deleted: { word: "deleted", meaning: GONE },
  keyRemoved: { word: "key removed", meaning: GONE },
  immutable: {
    word: "immutable",
    meaning: "it was recreated, and a node keeps the old copy, even for new Pods",
  },
  env: { word: "env", meaning: CANNOT },
  subPath: { word: "subPath", meaning: CANNOT },
  initContainer: { word: "init container", meaning: CANNOT },
  files: { word: "files", meaning: "the Pod gets the new files, but may not have reread them" },
};

const LIKELY =
  "it was written after the Pod started, but perhaps only a label, or a key that the Pod does not read";

export function printRows(rows: Row[], withNamespace: boolean): void {
  const first = withNamespace ? 0 : 1;
  const cells = rows.map(({ namespace, workload, pods, total, objects, remedy }) => {
    const [worst] = objects;
    return [
      namespace,
      formatName(workload),
      `${pods.length}/${total}`,
      {
        text: listOf(objects.map(describe), 3),
        colour: worst?.certain && worst.by !== "files" ? ("red" as const) : ("yellow" as const),
      },
      worst?.changedAt === undefined ? "-" : ago(worst.changedAt),
      remedy.message,
    ].slice(first);
  });
  printTable(["NAMESPACE", "WORKLOAD", "STALE", "OBJECTS", "CHANGED", "WHAT TO DO"].slice(first), cells);

  say();
  const all = rows.flatMap(({ objects }) => objects);
  const ways = new Set<string>(all.map(({ by }) => by));
  const used = Object.entries(LEGEND).flatMap(([way, entry]) => (ways.has(way) ? entry : []));
  for (const meaning of new Set(used.map((each) => each.meaning)))
    say(`${used.flatMap((each) => (each.meaning === meaning ? each.word : [])).join(", ")}: ${meaning}.`);
  if (all.some(({ certain }) => !certain)) say(`likely: ${LIKELY}.`);
}

function describe({ ref, by, certain }: Staleness): string {
  return `${formatName(ref)} (${LEGEND[by].word}, ${certain ? "certain" : "likely"})`;
}

export function summarize(rows: Row[], checked: number, isPartial: boolean): string {
  const pods = rows.reduce((sum, row) => sum + row.pods.length, 0);
  if (pods > 0)
    return `Found old configuration in ${pods} of ${count(checked, "Pod")}, in ${count(rows.length, "workload")}.`;
  return `Found no sign of old configuration in ${count(checked, "Pod")}${isPartial ? ", but could not check everything" : ""}.`;
}

/** docs/cli.md lists the fields. */
export function toItem({ namespace, workload, pods, total, objects, remedy }: Row): object {
  return {
    kind: workload.kind,
    namespace,
    name: workload.name,
    stalePods: pods.map(({ name }) => name),
    totalPods: total,
    objects: objects.map(({ ref, by, certain, source, changedAt, keys }) => ({
      ...ref,
      by,
      certainty: certain ? "certain" : "likely",
      source,
      changedAt: timestamp(changedAt),
      keys,
    })),
    fix: remedy,
  };
}

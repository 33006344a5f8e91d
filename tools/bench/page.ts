import { type Outcome, type Section, SECTIONS } from "./measure.ts";
import type { Row } from "./row.ts";

// The generated parts of docs/performance.md lie between `<!-- bench:NAME -->` and `<!-- /bench:NAME -->`.

const COLUMNS = {
  targets: { what: "Measure", result: "Result", baseline: "Baseline", target: "Target", verdict: "Verdict" },
  strategies: { what: "Case", result: "Result", target: "Target", verdict: "Verdict" },
  limits: { what: "Case", result: "Answer", target: "Expected", verdict: "Verdict" },
} satisfies Record<Section, Partial<Record<keyof Row, string>>>;

export function headOf(section: Section): string[] {
  return ["Name", ...Object.values(COLUMNS[section])];
}

/** The cells after the name. */
export function cellsOf(section: Section, row: Row): string[] {
  const fields = Object.keys(COLUMNS[section]) as (keyof Row)[];
  return fields.map((field) => (row[field] ?? "").replace(/\s+/g, " ").trim());
}

/** Replaces the rows of these outcomes, and keeps those of the other measures in `order`. */
export function rewritePage(page: string, outcomes: Outcome[], order: string[], machine: string): string {
  for (const section of SECTIONS) {
    const fresh = outcomes.filter((outcome) => outcome.section === section);
    if (fresh.length > 0) page = rewritePart(page, section, (old) => tableOf(section, old, fresh, order));
  }
  return rewritePart(page, "machine", () => machine);
}

function tableOf(section: Section, old: string, fresh: Outcome[], order: string[]): string {
  const lineOf = (cells: string[]): string => `| ${cells.join(" | ")} |`;
  const body = order.flatMap((name) => {
    const label = `\`${name}\``;
    const rows = fresh.find((outcome) => outcome.name === name)?.rows;
    return rows
      ? rows.map((row) =>
          lineOf([label, ...cellsOf(section, row).map((cell) => cell.replace(/[|<]/g, "\\$&"))]),
        )
      : old.split("\n").filter((line) => line.startsWith(`| ${label} `));
  });
  const head = headOf(section);
  return [lineOf(head), lineOf(head.map(() => "---")), ...body].join("\n");
}

function rewritePart(page: string, name: string, change: (old: string) => string): string {
  const [open, close] = [`<!-- bench:${name} -->`, `<!-- /bench:${name} -->`];
  const [start, end] = [page.indexOf(open), page.indexOf(close)];
  if (start < 0 || end < start) throw new Error(`The page lacks ${open} and ${close}. Put them back.`);
  const inside = start + open.length;
  return `${page.slice(0, inside)}\n\n${change(page.slice(inside, end))}\n\n${page.slice(end)}`;
}

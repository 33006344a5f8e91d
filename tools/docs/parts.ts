// A generated part of a page lies between `<!-- NAME -->` and `<!-- /NAME -->`.

export function rewritePart(page: string, name: string, change: (old: string) => string): string {
  const [open, close] = [`<!-- ${name} -->`, `<!-- /${name} -->`];
  const [start, end] = [page.indexOf(open), page.indexOf(close)];
  if (start < 0 || end < start) throw new Error(`The page lacks ${open} and ${close}. Put them back.`);
  const inside = start + open.length;
  return `${page.slice(0, inside)}\n\n${change(page.slice(inside, end))}\n\n${page.slice(end)}`;
}

export function lineOf(cells: string[]): string {
  return `| ${cells.map((cell) => cell.replace(/[|<]/g, "\\$&")).join(" | ")} |`;
}

export function tableOf(head: string[], lines: string[]): string {
  return [lineOf(head), lineOf(head.map(() => "---")), ...lines].join("\n");
}

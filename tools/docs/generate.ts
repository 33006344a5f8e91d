import { readFileSync } from "node:fs";
import path from "node:path";
import type { Command, Option } from "commander";
import { format, resolveConfig } from "prettier";
import { createProgram } from "../../cli/program.ts";
import {
  type Meaning,
  REASONS,
  SKIP_REASONS,
} from "../../functions/config-watcher/analyze/report/reasons.ts";
import { SETTINGS } from "../../functions/config-watcher/settings.ts";
import { SETTINGS as EXPOSE_SETTINGS } from "../../functions/expose/settings.ts";
import { SETTINGS as REBOOT_SETTINGS } from "../../functions/node-reboot/settings.ts";
import { RUNTIME_SETTINGS, type Setting } from "../../functions/platform/controller/settings.ts";
import { lineOf, rewritePart, tableOf } from "./parts.ts";

const DOCS = path.resolve(import.meta.dirname, "../../docs");

/** By its path, each page that has generated parts, as it should be. */
export async function generateDocs(): Promise<Map<string, string>> {
  const pages = {
    "cli.md": { flags: flagsOf(createProgram()) },
    "reference.md": {
      settings: settingsOf({ ...SETTINGS, ...RUNTIME_SETTINGS }),
      reasons: reasonsThat(({ type }, isSkip) => type === "Normal" && !isSkip),
    },
    "troubleshooting.md": {
      blockers: reasonsThat(({ blocks }) => blocks),
      warnings: reasonsThat(({ type, blocks }, isSkip) => type === "Warning" && !blocks && !isSkip),
      skips: reasonsThat((_meaning, isSkip) => isSkip),
    },
    "add-ons.md": { expose: settingsOf(EXPOSE_SETTINGS), "node-reboot": settingsOf(REBOOT_SETTINGS) },
  };
  const generated = new Map<string, string>();
  for (const [name, parts] of Object.entries(pages)) {
    const filepath = path.join(DOCS, name);
    let page = readFileSync(filepath, "utf8");
    for (const [part, text] of Object.entries(parts))
      page = rewritePart(page, `generated:${part}`, () => text);
    generated.set(filepath, await format(page, { ...(await resolveConfig(filepath)), filepath }));
  }
  return generated;
}

function settingsOf(settings: Record<string, Setting>): string {
  const lines = Object.entries(settings).map(([name, { about, default: value }]) =>
    lineOf([`\`${name}\``, value === undefined ? "" : `\`${value}\``, about]),
  );
  return tableOf(["Setting", "Default", "Meaning"], lines);
}

function reasonsThat(fit: (meaning: Meaning, isSkip: boolean) => boolean): string {
  const lines = Object.entries(REASONS)
    .filter(([reason, meaning]) => fit(meaning, reason in SKIP_REASONS))
    .map(([reason, { type, about }]) =>
      lineOf([`\`${reason}\`${reason in SKIP_REASONS ? ` (${type})` : ""}`, about]),
    );
  return tableOf(["Reason", "Meaning"], lines);
}

/** Nearly every command has `--output`, so the page tells of it once. */
function flagsOf(program: Command): string {
  const help = program.createHelp();
  const itemOf = (flag: Option): string =>
    `- \`${flag.flags}\`: ${help.optionDescription(flag).replaceAll("*", "\\*")}`;
  const listOf = ({ options }: Command): string[] =>
    options.filter(({ hidden, long }) => !hidden && long !== "--output").map(itemOf);
  const commands = program.commands.flatMap((command) => [
    `- **\`${help.subcommandTerm(command).replace(" [options]", "")}\`** ${command.description()}.`,
    ...listOf(command).map((item) => `  ${item}`),
  ]);
  return [...listOf(program), ...commands].join("\n");
}

import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { CHART, generateChart, GENERATED_FOLDERS } from "./generate.ts";

const files = generateChart();
// The templates render every table that they find, so one that is no longer generated has to go.
for (const folder of GENERATED_FOLDERS) {
  rmSync(path.join(CHART, folder), { recursive: true, force: true });
  mkdirSync(path.join(CHART, folder));
}
for (const [file, text] of Object.entries(files)) writeFileSync(path.join(CHART, file), text);

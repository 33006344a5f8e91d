import { writeFileSync } from "node:fs";
import { generateDocs } from "./generate.ts";

for (const [file, text] of await generateDocs()) writeFileSync(file, text);

import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { load } from "js-yaml";
import { expect, test } from "vitest";
import { CHART, generateChart, GENERATED_FOLDERS, KNATIVE } from "../../tools/chart/generate.ts";

test("the chart's generated files are up to date", () => {
  const committed = GENERATED_FOLDERS.flatMap((folder) =>
    readdirSync(path.join(CHART, folder)).map((file) => [
      `${folder}/${file}`,
      readFileSync(path.join(CHART, folder, file), "utf8"),
    ]),
  );
  expect(Object.fromEntries(committed), "The chart is behind knative/. Run: npm run generate:chart").toEqual(
    generateChart(),
  );
});

/** Generates from a copy of knative/ that `change` has edited. */
function generateAfter(change: (knative: string) => void) {
  const copy = mkdtempSync(path.join(tmpdir(), "knative-"));
  try {
    cpSync(KNATIVE, copy, { recursive: true });
    change(copy);
    return generateChart(copy);
  } finally {
    rmSync(copy, { recursive: true });
  }
}

const edit = (file, before, after) => (knative) =>
  writeFileSync(
    path.join(knative, file),
    readFileSync(path.join(knative, file), "utf8").replace(before, after),
  );

test("a right that a component gains reaches its row", () => {
  const files = generateAfter(edit("components/surge/rbac.yaml", "[patch]", "[patch, get]"));
  expect((load(files["controllers/config-watcher.yaml"]) as any).roles).toContainEqual({
    name: "config-watcher-surge",
    when: "surge",
    scope: "watched",
    rules: [{ apiGroups: [""], resources: ["pods"], verbs: ["patch", "get"] }],
  });
});

test.each([
  {
    name: "a component that the chart lacks",
    change: (knative) => mkdirSync(path.join(knative, "components/extra")),
    says: "lacks the component extra",
  },
  {
    name: "a patch that no row can express",
    change: edit("components/namespace-selector/kustomization.yaml", "op: add", "op: replace"),
    says: 'cannot express "replace /rules/-"',
  },
  {
    name: "a field of a rule that the templates would drop",
    change: edit("components/surge/rbac.yaml", "verbs:", "nonResourceURLs: [/]\n    verbs:"),
    says: "components/surge",
  },
  {
    name: "a Secret that no value names",
    change: edit("components/secrets/kustomization.yaml", "key: key", "key: other"),
    says: "secretKeyRef of FINGERPRINT_KEY",
  },
])("$name is refused", ({ change, says }) => {
  expect(() => generateAfter(change)).toThrow(says);
});

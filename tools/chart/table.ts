import { isDeepStrictEqual } from "node:util";
import * as v from "valibot";
import { type Kustomization, type Manifest, RULE } from "./kustomization.ts";

/** A folder of knative/, with the switch that turns it on in the chart. A controller's own folder has none. */
export interface Part extends Kustomization {
  when?: string;
}

export interface TableInputs {
  base: Part;
  components: Part[];
  standalone: Kustomization;
  /** The chart's values.yaml. */
  values: Record<string, unknown>;
}

const variable = v.union([
  v.strictObject({ name: v.string(), value: v.string() }),
  v.strictObject({ name: v.string(), valueFrom: v.strictObject({ secretKeyRef: v.unknown() }) }),
]);
const container = v.object({
  name: v.string(),
  args: v.optional(v.array(v.string())),
  env: v.optional(v.array(variable), []),
});
const serviceSpec = v.object({
  template: v.object({ spec: v.object({ containers: v.strictTuple([container]) }) }),
});
const sourceSpec = v.object({ mode: v.string(), resources: v.array(v.unknown()) });

/**
 * One controller as the chart's templates take it.
 * - `when` names the component or switch that turns a row on, or the value that holds a table's `enabled` and `env`.
 * - A role's `scope` is `watched` (in each watched namespace), `own` (in the release's) or `cluster`.
 * - A `source` role is left out of a standalone install, where the other roles' `standaloneVerbs` apply.
 * - `clusterScoped` means that `watch` does not apply, and `broker` that `components.broker` does.
 * - In `env`, `secretFrom` names the value that holds a `secretKeyRef`.
 */
export function tableOf(name: string, inputs: TableInputs): object {
  const { base, components, values } = inputs;
  const rows = <Row>(kind: RegExp, toRow: (manifest: Manifest, part: Part) => Row): Row[] =>
    [base, ...components].flatMap((part) =>
      part.manifests
        .filter((each) => kind.test(each.kind) && each.metadata.labels["app.kubernetes.io/name"] === name)
        .map((each) => toRow(each, part)),
    );

  const [service] = rows(/^Service$/, (manifest) => manifest);
  if (!service) throw new Error(`knative/ has no Service with the label app.kubernetes.io/name=${name}.`);
  const [main] = v.parse(serviceSpec, service.spec).template.spec.containers;
  const roles = rows(/^(Cluster)?Role$/, (role, part) => ({
    name: role.metadata.name,
    when: part.when,
    scope: scopeOf(role),
    source: isBoundTo(`${name}-source`, role, part) || undefined,
    rules: rulesOf(role, inputs),
  }));

  return {
    args: main.args,
    container: main.name === name ? undefined : main.name,
    clusterScoped: roles.every(({ scope }) => scope !== "watched") || undefined,
    broker: rows(/^Broker$/, () => true)[0],
    roles,
    sources: rows(/^ApiServerSource$/, ({ metadata, spec }, { when }) => ({
      name: metadata.name,
      when,
      ...v.parse(sourceSpec, spec),
    })),
    env: [
      ...main.env.map((each) => envRow(each, undefined, values)),
      ...components.flatMap((part) =>
        appended(part, service, "/spec/template/spec/containers/0/env/-").map((each) =>
          envRow(v.parse(variable, each), part.when, values),
        ),
      ),
    ],
  };
}

function scopeOf({ kind, metadata }: Manifest): "cluster" | "watched" | "own" {
  if (kind === "ClusterRole") return "cluster";
  return metadata.labels["k8spatterns.io/scope"] === "watched" ? "watched" : "own";
}

function isBoundTo(account: string, role: Manifest, { manifests }: Part): boolean {
  return manifests.some(
    ({ roleRef, subjects }) =>
      roleRef?.name === role.metadata.name && subjects.some(({ name }) => name === account),
  );
}

function rulesOf(role: Manifest, { components, standalone }: TableInputs): object[] {
  const verbPaths = role.rules.map((_, index) => `/rules/${index}/verbs/-`);
  const own = role.rules.map((rule, index) => {
    const verbs = appended(standalone, role, `/rules/${index}/verbs/-`, verbPaths);
    return { ...rule, standaloneVerbs: verbs.length > 0 ? verbs : undefined };
  });
  // `cluster-wide` has changed the kind of a watched Role by the time that a later component patches it.
  const kinds = scopeOf(role) === "watched" ? ["Role", "ClusterRole"] : [role.kind];
  const added = components.flatMap((part) =>
    [...new Set(kinds.flatMap((kind) => appended(part, { ...role, kind }, "/rules/-")))].map((rule) => ({
      when: part.when,
      ...v.parse(RULE, rule),
    })),
  );
  return [...own, ...added];
}

/** The values that a folder's patches add at `path`. A patch that a table cannot express is refused, not dropped. */
function appended(folder: Kustomization, target: Manifest, path: string, known = [path]): unknown[] {
  const operations = folder.operationsOn(target);
  const other = operations.find((each) => each.op !== "add" || !known.includes(each.path));
  if (other)
    throw new Error(
      `The chart's tables cannot express "${other.op} ${other.path}" on ${target.kind} ${target.metadata.name}. ` +
        "Add that to tools/chart/table.ts and to the templates.",
    );
  return operations.filter((each) => each.path === path).map(({ value }) => value);
}

function envRow(
  entry: v.InferOutput<typeof variable>,
  when: string | undefined,
  values: TableInputs["values"],
): object {
  const { name } = entry;
  if ("value" in entry) return { name, when, value: entry.value };
  const secretFrom = Object.keys(values).find((key) =>
    isDeepStrictEqual(values[key], entry.valueFrom.secretKeyRef),
  );
  if (!secretFrom)
    throw new Error(`No value in the chart's values.yaml equals the secretKeyRef of ${name}. Add one.`);
  return { name, when, secretFrom };
}

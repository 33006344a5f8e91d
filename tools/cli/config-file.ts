import { CORE_SCHEMA, loadAll, Type, YAMLException } from "js-yaml";
import type { ObjectKind } from "../../functions/config-watcher/api.ts";
import { isRecord, parseJson } from "../../functions/platform/json.ts";
import { isNamespaceName, isObjectName } from "../../functions/platform/kubernetes/object-names.ts";
import type { Labels } from "../../functions/platform/kubernetes/selector.ts";
import { quote } from "../../functions/platform/printable.ts";

// No error here may repeat a value: the file can hold a Secret.

/** A ConfigMap or Secret as the API server would store it. */
export interface FileObject {
  kind: ObjectKind;
  name: string;
  namespace: string | undefined;
  labels: Labels;
  annotations: Labels;
  data: Labels;
  binaryData: Labels;
}

export interface ConfigFile {
  objects: FileObject[];
  /** The kind of each object that is neither a ConfigMap nor a Secret. */
  passedOver: string[];
}

/** kubectl reads YAML 1.1, where `on` and `no` are booleans too. A date stays a string. */
const SCHEMA = CORE_SCHEMA.extend({
  implicit: [
    new Type("tag:yaml.org,2002:merge", { kind: "scalar", resolve: (text) => text === "<<" }),
    new Type("!yaml-1.1-boolean", {
      kind: "scalar",
      resolve: (text) => /^(y|Y|yes|Yes|YES|n|N|no|No|NO|on|On|ON|off|Off|OFF)$/.test(text),
      construct: (text: string) => /^(y|on)/i.test(text),
    }),
  ],
});

/** Passing these over as other kinds would report that nothing restarts. */
const MISSPELT_KIND = /^\W*(config\W?map|secret)s?\W*$/i;

/** Aliases can make a List hold itself. */
const MAX_LIST_DEPTH = 3;

export function parseConfigFile(bytes: Buffer, source: string): ConfigFile {
  const file: ConfigFile = { objects: [], passedOver: [] };
  function add(document: unknown, where: string, depth: number, impliedKind?: string): void {
    const kind = isRecord(document) ? (document.kind ?? impliedKind) : undefined;
    const isList = isRecord(document) && typeof kind === "string" && kind.endsWith("List");
    const items = isList ? (document.items ?? []) : document;
    if (Array.isArray(items)) {
      if (depth === MAX_LIST_DEPTH) throw new Error(`${where} nests Lists too deeply. Use one flat List.`);
      // The API leaves `kind` out of the items of a ConfigMapList.
      const itemKind = typeof kind === "string" ? kind.replace(/List$/, "") || undefined : undefined;
      for (const [index, item] of items.entries())
        add(item, `${where}, item ${index + 1}`, depth + 1, itemKind);
    } else if (!isRecord(document) || typeof kind !== "string") {
      throw new Error(
        `${where} is not a Kubernetes object: it has no kind. Give a manifest, as for kubectl apply.`,
      );
    } else if ((kind === "ConfigMap" || kind === "Secret") && (document.apiVersion ?? "v1") === "v1") {
      file.objects.push(toFileObject(kind, document, where));
    } else if (kind !== "ConfigMap" && kind !== "Secret" && MISSPELT_KIND.test(kind.normalize("NFKC"))) {
      throw new Error(`${where} has the kind ${quote(kind)}. Write exactly ConfigMap or Secret.`);
    } else file.passedOver.push(kind);
  }
  for (const [index, document] of parseDocuments(decode(bytes, source), source).entries())
    if (document !== null && document !== undefined) add(document, `${source}, document ${index + 1}`, 0);
  return file;
}

/** Windows PowerShell's `>` writes UTF-16. Without a byte order mark, the zero beside an ASCII letter shows it. */
function decode(bytes: Buffer, source: string): string {
  const [first, second] = bytes;
  const isLittle = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0);
  const isBig = (first === 0xfe && second === 0xff) || first === 0;
  try {
    return new TextDecoder(isLittle ? "utf-16le" : isBig ? "utf-16be" : "utf-8", { fatal: true }).decode(
      bytes,
    );
  } catch {
    throw new Error(`${source} is neither UTF-8 nor UTF-16 text. Save it as UTF-8.`);
  }
}

function parseDocuments(text: string, source: string): unknown[] {
  const json = parseJson(text);
  if (json !== undefined) return [json];
  // `jq -c` writes one object a line, and `jq` one after another. kubectl reads both.
  const stream = /^\s*\{/.test(text) ? parseJson(`[${text.replace(/\}\s*\n\{/g, "},{")}]`) : undefined;
  if (Array.isArray(stream)) return stream;
  try {
    // Joining files leaves each one's byte order mark at the start of a line.
    return loadAll(text.replace(/^\uFEFF/gm, ""), undefined, { schema: SCHEMA });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // The message quotes the file. So does the reason, for a value that was taken for a tag or an alias.
    const isSafe =
      /^[a-zA-Z ,;()'-]+$/.test(error.reason) && !/tag|alias|anchor|directive/i.test(error.reason);
    const reason = isSafe ? error.reason : "a value may need quotes";
    const place = error.mark ? ` at line ${error.mark.line + 1}, column ${error.mark.column + 1}` : "";
    throw new Error(`${source} is not valid YAML or JSON${place}: ${reason}. Mend it there.`);
  }
}

function toFileObject(kind: ObjectKind, document: Record<string, unknown>, where: string): FileObject {
  const metadata = isRecord(document.metadata) ? document.metadata : {};
  const { name } = metadata;
  const namespace = metadata.namespace || undefined;
  if (typeof name !== "string" || !isObjectName(name))
    throw new Error(
      `${where} has no valid metadata.name. Use a string of lower-case letters, digits, "-" and ".".`,
    );
  if (namespace !== undefined && (typeof namespace !== "string" || !isNamespaceName(namespace)))
    throw new Error(
      `${where} has an invalid metadata.namespace. Use a string of lower-case letters, digits and "-".`,
    );

  const at = (field: string): string => `${where}: ${field} of ${kind} ${name}`;
  const alien = kind === "Secret" ? "binaryData" : "stringData";
  if (document[alien]) throw new Error(`${at(alien)} is not a field of that kind. Use data.`);
  const data = strings(document.data, at("data"));
  const encoded = Object.entries(strings(document.stringData, at("stringData"))).map(([key, value]) => [
    key,
    Buffer.from(value).toString("base64"),
  ]);
  return {
    kind,
    name,
    namespace,
    labels: strings(metadata.labels, at("metadata.labels")),
    annotations: strings(metadata.annotations, at("metadata.annotations")),
    data: kind === "Secret" ? { ...base64(data, at("data")), ...Object.fromEntries(encoded) } : data,
    binaryData: base64(strings(document.binaryData, at("binaryData")), at("binaryData")),
  };
}

function strings(section: unknown, where: string): Labels {
  if (section === undefined || section === null) return {};
  if (!isRecord(section)) throw new Error(`${where} is not a mapping. Write it as key: value pairs.`);
  for (const [key, value] of Object.entries(section)) {
    if (typeof value === "string") continue;
    const [what, remedy] =
      value === null
        ? ["no value", 'Write "" for an empty one']
        : typeof value === "object"
          ? ["a nested value", 'Put "|" after the key to make it text']
          : [`a ${typeof value}`, "Put it in quotes"];
    throw new Error(`${where} has ${what} under ${quote(key)}, where Kubernetes needs a string. ${remedy}.`);
  }
  return section as Labels;
}

/** The API server takes base64 with line breaks, and stores it without. */
function base64(section: Labels, where: string): Labels {
  return Object.fromEntries(
    Object.entries(section).map(([key, value]) => {
      const joined = value.replace(/[\r\n]/g, "");
      if (joined.length % 4 !== 0 || !/^[A-Za-z0-9+/]*={0,2}$/.test(joined))
        throw new Error(
          `${where} is not base64 under ${quote(key)}. Encode it, or move it to the field for plain text.`,
        );
      return [key, Buffer.from(joined, "base64").toString("base64")];
    }),
  );
}

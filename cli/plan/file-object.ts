import * as v from "valibot";
import { OBJECT_KINDS, type ObjectKind } from "../../functions/config-watcher/api.ts";
import { isRecord } from "../../functions/platform/json.ts";
import { isNamespaceName, isObjectName } from "../../functions/platform/kubernetes/object-names.ts";
import type { Labels } from "../../functions/platform/kubernetes/selector.ts";
import { quote } from "../../functions/platform/printable.ts";

// Every check has a message of its own: valibot's would repeat the value, and the file can hold a Secret.

/** A ConfigMap or Secret as the API server would store it. */
export interface FileObject {
  kind: ObjectKind;
  name: string;
  namespace: string | undefined;
  labels: Labels;
  annotations: Labels;
  data: Labels;
  binaryData: Labels;
  /** These sections as they are written. A null, or a section left out, removes something from a live object. */
  written: Record<"labels" | "data" | "binaryData", unknown>;
}

/** Stands in a message for the key, which is known only once the issue has its path. */
const KEY = "<key>";
const BAD_NAME = 'has no valid metadata.name. Use a string of lower-case letters, digits, "-" and ".".';
const BAD_NAMESPACE =
  'has an invalid metadata.namespace. Use a string of lower-case letters, digits and "-".';
const NOT_BASE64 = `is not base64 under ${KEY}. Encode it, or move it to the field for plain text.`;

const Identity = v.object(
  {
    name: v.pipe(v.string(BAD_NAME), v.check(isObjectName, BAD_NAME)),
    namespace: v.nullish(
      v.pipe(
        v.string(BAD_NAMESPACE),
        v.check((name) => name === "" || isNamespaceName(name), BAD_NAMESPACE),
      ),
    ),
  },
  BAD_NAME,
);

const Text = v.string(({ input }) => {
  const [what, remedy] =
    typeof input === "object"
      ? ["a nested value", 'Put "|" after the key to make it text']
      : [`a ${typeof input}`, "Put it in quotes"];
  return `has ${what} under ${KEY}, where Kubernetes needs a string. ${remedy}.`;
});

/** The API server takes base64 with line breaks, and stores it without. */
const Base64 = v.pipe(
  Text,
  v.transform((text) => text.replace(/[\r\n]/g, "")),
  v.base64(NOT_BASE64),
  v.transform((text) => Buffer.from(text, "base64").toString("base64")),
);

const EncodedText = v.pipe(
  Text,
  v.transform((text) => Buffer.from(text).toString("base64")),
);

/**
 * A key with no value is left out, unless `forNull` gives it one. Not `v.record`, which drops `constructor`,
 * `prototype` and `__proto__`. All three are legal keys.
 */
function mappingOf(value: v.GenericSchema<string>, forNull?: string): v.GenericSchema<unknown, Labels> {
  return v.pipe(
    v.nullish(
      v.custom<Record<string, string | null>>(isRecord, "is not a mapping. Write it as key: value pairs."),
      {},
    ),
    v.transform((section) => {
      const entries = new Map<string, string>();
      for (const [key, written] of Object.entries(section)) {
        const text = written ?? forNull;
        if (text !== undefined) entries.set(key, text);
      }
      return entries;
    }),
    v.map(v.string(), value),
    v.transform((entries) => Object.fromEntries(entries)),
  );
}

const Absent = v.nullish(v.never("is not a field of that kind. Use data."));

export function toFileObject(kind: ObjectKind, document: Record<string, unknown>, where: string): FileObject {
  const metadata = isRecord(document.metadata) ? document.metadata : {};
  const { name, namespace } = checked(Identity, metadata, where);
  const at = (field: string): string => `${where}: ${field} of ${kind} ${name}`;
  const section = (field: string, value: v.GenericSchema<string>): Labels =>
    checked(mappingOf(value), document[field], at(field));

  const { isEncoded } = OBJECT_KINDS[kind];
  const alien = isEncoded ? "binaryData" : "stringData";
  checked(Absent, document[alien], at(alien));
  return {
    kind,
    name,
    namespace: namespace || undefined,
    labels: checked(mappingOf(Text), metadata.labels, at("metadata.labels")),
    // kubectl rewrites the annotations to add its own, which turns a null into "".
    annotations: checked(mappingOf(Text, ""), metadata.annotations, at("metadata.annotations")),
    data: isEncoded
      ? { ...section("data", Base64), ...section("stringData", EncodedText) }
      : section("data", Text),
    binaryData: section("binaryData", Base64),
    written: { labels: metadata.labels, data: document.data, binaryData: document.binaryData },
  };
}

function checked<T>(schema: v.GenericSchema<unknown, T>, input: unknown, where: string): T {
  const result = v.safeParse(schema, input, { abortEarly: true });
  if (result.success) return result.output;
  const [{ message, path }] = result.issues;
  throw new Error(`${where} ${message.replace(KEY, () => quote(String(path?.[0].key)))}`);
}

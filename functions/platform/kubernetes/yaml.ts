import { CORE_SCHEMA, type LoadOptions, Type, type TypeConstructorOptions } from "js-yaml";

const INTEGER = /^[-+]?(0[xX][\da-fA-F]+|0[oO][0-7]+|0[bB][01]+)$/;
const DECIMAL = /^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$/;

/** Go's reading of a number: `1_000` is a thousand, and `010` is eight. NaN for any other text. */
function toNumber(text: string): number {
  const plain = /^[-+.\d]/.test(text) ? text.replaceAll("_", "").replace(/^([-+]?)0(?=[0-7]+$)/, "$10o") : "";
  if (!INTEGER.test(plain) && !DECIMAL.test(plain)) return NaN;
  return (plain.startsWith("-") ? -1 : 1) * Number(plain.replace(/^[-+]/, ""));
}

const scalar = (name: string, options: TypeConstructorOptions): Type =>
  new Type(`tag:yaml.org,2002:${name}`, { kind: "scalar", ...options });

/** kubectl reads YAML 1.1, where `on` and `no` are booleans too. A date stays a string. */
export const KUBECTL_YAML: LoadOptions = {
  // The last of two equal keys wins.
  json: true,
  schema: CORE_SCHEMA.extend({
    implicit: [
      scalar("merge", { resolve: (text: string) => text === "<<" }),
      scalar("bool", {
        resolve: (text: string) =>
          /^([yYnN]|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF|[Tt]rue|TRUE|[Ff]alse|FALSE)$/.test(text),
        construct: (text: string) => /^(y|on|t)/i.test(text),
      }),
      scalar("int", {
        resolve: (text: string | null) => Number.isFinite(toNumber(text ?? "")),
        construct: toNumber,
      }),
    ],
    explicit: [
      scalar("binary", { construct: (text: string | null) => Buffer.from(text ?? "", "base64").toString() }),
      // A tag that kubectl does not know is dropped, and the value kept.
      new Type("!", { kind: "scalar", multi: true, construct: (text: string | null) => text ?? "" }),
      new Type("!", { kind: "mapping", multi: true }),
      new Type("!", { kind: "sequence", multi: true }),
      scalar("timestamp", {}),
    ],
  }),
};

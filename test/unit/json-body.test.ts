import fc from "fast-check";
import { expect, test } from "vitest";
import { parseJsonBody } from "../../functions/platform/http/json-body.ts";

const nest = (depth, beside) => (depth === 0 ? beside : [beside, nest(depth - 1, beside)]);
const parse = (value) => parseJsonBody(Buffer.from(JSON.stringify(value)));

test("nesting is counted right, whatever the strings hold", () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom('"', "\\", "[", "}", ",", "é") }), (text) => {
      expect(parse(nest(64, text))).toEqual(nest(64, text));
      expect(() => parse(nest(65, text))).toThrow("nests deeper than 64");
    }),
    { seed: 1 },
  );
});

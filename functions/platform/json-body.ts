import { HttpProblem } from "./problem.ts";
import { parseJson } from "./values.ts";

/** Go escapes `<`, `>` and `&` as six bytes each, so a ConfigMap of 1 MiB can arrive as more than 6. */
export const MAX_BODY_BYTES = 8 * 1024 * 1024;
const MAX_DEPTH = 64;
/** 8 MiB of `[{},{},…]` would parse into hundreds of MiB. A real object has far fewer values. */
const MAX_VALUES = 500_000;
/** Whatever a smaller body holds, it parses into little. */
const HARMLESS_BYTES = 2 * MAX_DEPTH;

const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_MAP, CLOSE_MAP] = Buffer.from('"\\,[]{}');

/** Parses a request's JSON, after checking that doing so is cheap. */
export function parseJsonBody(body: Buffer): unknown {
  if (body.length > HARMLESS_BYTES) checkShape(body);
  const value = parseJson(body.toString().replace(/^\uFEFF/, ""));
  if (value === undefined)
    throw new HttpProblem(400, "The body is not valid JSON. Send the event's data as JSON.");
  return value;
}

function checkShape(body: Buffer): void {
  let depth = 0;
  let values = 0;
  for (let at = 0; at < body.length; at++) {
    const byte = body[at];
    if (byte === QUOTE) {
      for (at++; at < body.length && body[at] !== QUOTE; at++) if (body[at] === BACKSLASH) at++;
    } else if (byte === OPEN_LIST || byte === OPEN_MAP) {
      values++;
      if (++depth > MAX_DEPTH) throw new HttpProblem(400, `The body nests deeper than ${MAX_DEPTH} levels.`);
    } else if (byte === CLOSE_LIST || byte === CLOSE_MAP) depth--;
    else if (byte === COMMA) values++;
  }
  if (values > MAX_VALUES) {
    throw new HttpProblem(413, `The body holds over ${MAX_VALUES} values. Use the source's Reference mode.`);
  }
}

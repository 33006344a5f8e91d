import { parseJson } from "../json.ts";
import { HttpProblem } from "./problem.ts";

/** Go escapes `<`, `>` and `&` as six bytes each, so a ConfigMap of 1 MiB can arrive as more than 6. */
export const MAX_BODY_BYTES = 8 * 1024 * 1024;
const MAX_DEPTH = 64;
/** 8 MiB of `[{},{},…]` would parse into hundreds of MiB. A real object has far fewer values. */
const MAX_VALUES = 500_000;

/** Parses a request's JSON, after checking that doing so is cheap. */
export function parseJsonBody(body: Buffer): unknown {
  const text = body.toString().replace(/^\uFEFF/, "");
  checkShape(text);
  const value = parseJson(text);
  if (value === undefined)
    throw new HttpProblem(400, "The body is not valid JSON. Send the event's data as JSON.");
  return value;
}

function checkShape(text: string): void {
  let depth = 0;
  let values = 0;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = endOfString(text, at);
    else if (character === ",") values++;
    else if (character === "]" || character === "}") depth--;
    else if (character === "[" || character === "{") {
      values++;
      if (++depth > MAX_DEPTH) throw new HttpProblem(400, `The body nests deeper than ${MAX_DEPTH} levels.`);
    }
  }
  if (values > MAX_VALUES) {
    throw new HttpProblem(413, `The body holds over ${MAX_VALUES} values. Use the source's Reference mode.`);
  }
}

/** Strings are most of a body, so they are jumped. A quote is escaped if an odd number of backslashes precede it. */
function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text[end - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return text.length;
}

import { expect, test } from "vitest";
import { readEvent } from "../../functions/platform/http/cloud-events.ts";

const attributes = { id: "1", source: "https://[fd00::1]:443", type: "ours", subject: "/a/b" };
const data = { name: "grüß" };
const indented = `\n${JSON.stringify(data, undefined, 2)}`;

function binary(body, headers = {}) {
  const entries = Object.entries({ specversion: "1.0", ...attributes });
  return [{ ...Object.fromEntries(entries.map(([name, value]) => [`ce-${name}`, value])), ...headers }, body];
}
const structured = (fields) => [
  { "content-type": "Application/CloudEvents+JSON; charset=UTF-8" },
  JSON.stringify({ specversion: "1.0", ...attributes, ...fields }),
];
const read = ([headers, body]: any[], readsData = true) =>
  readEvent(headers, Buffer.from(body), () => readsData);

test.for(
  Object.entries({
    "binary mode": binary(indented, { "content-type": "application/json" }),
    "curl's default content type": binary(indented, { "content-type": "application/x-www-form-urlencoded" }),
    "a byte order mark": binary(`\uFEFF${indented}`),
    "structured mode": structured({ data }),
    "indented JSON in data_base64": structured({ data_base64: Buffer.from(indented).toString("base64") }),
  }),
)("reads %s, and its data only if asked", ([, request]) => {
  expect(read(request)).toEqual({ ...attributes, data });
  expect(read(request, false)).toEqual({ ...attributes, data: undefined });
});

test.for([
  { request: binary("", { "ce-id": "" }), says: "header ce-id must be" },
  { request: binary("", { "ce-source": "a b" }), says: "attribute source must match" },
  { request: binary("", { "ce-specversion": "0.3" }), says: "Send 1.0" },
  { request: binary("", { "ce-my-extension": "1" }), says: "lower-case letters and digits" },
  { request: structured({ subject: 7 }), says: "attribute subject must be string" },
  { request: structured({ type: "a".repeat(1025) }), says: "1 to 1024 characters" },
])("refuses an event with the cause: $says", ({ request, says }) => {
  expect(() => read(request)).toThrow(says);
});

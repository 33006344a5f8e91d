import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

test("the page on writing a controller shows the example that the tests run", () => {
  const [, shown] = /^```ts\n(.*?)^```/ms.exec(readFileSync("docs/writing-a-controller.md", "utf8")) ?? [];
  expect(shown).toBe(readFileSync("examples/controller/namespace-expiry.ts", "utf8"));
});

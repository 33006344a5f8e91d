import type { LoadOptions } from "js-yaml";
import { isRecord } from "../../functions/platform/json.ts";

/**
 * A listener for js-yaml, where a mapping's own key always wins over a merged one. For kubectl the later
 * wins, so `<<` overwrites the keys above it.
 */
export function mergingInOrder(): NonNullable<LoadOptions["listener"]> {
  // The children of each open node. A mapping's are key, value, key, value.
  const open: unknown[][] = [];
  return (event, { result }) => {
    if (event === "open") return void open.push([]);
    const children = open.pop() ?? [];
    open.at(-1)?.push(result);
    if (!isRecord(result) || children.length % 2 === 1 || !children.includes("<<")) return;
    for (let index = 0; index < children.length; index += 2) {
      const [key, value] = [children[index], children[index + 1]];
      // In a list of mappings to merge, the first wins.
      const sources = key === "<<" ? [value].flat().filter(isRecord).reverse() : [{ [String(key)]: value }];
      for (const [name, each] of sources.flatMap((source) => Object.entries(source)))
        if (Object.hasOwn(result, name)) result[name] = each;
    }
  };
}

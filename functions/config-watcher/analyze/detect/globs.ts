import { type Parsed, parsed, refused, splitList } from "../../../platform/parsing.ts";
import { quote } from "../../../platform/printable.ts";

const MAX_LENGTH = 4096;

export interface KeyFilter {
  watchKeys?: string[];
  ignoreKeys?: string[];
}

export function parseGlobs(text: string): Parsed<string[]> {
  if (text.length > MAX_LENGTH)
    return refused(`it is longer than ${MAX_LENGTH} characters. Use "*" to cover many keys.`);
  const globs = splitList(text);
  const bad = globs.find((glob) => !/^[-\w.*?]+$/.test(glob));
  if (bad === undefined) return parsed(globs);
  return refused(
    `${quote(bad)} can match no key. Separate keys by commas, with "*" and "?" as wildcards: "app.yaml,*.conf".`,
  );
}

/** Never backtracks further than the last `*`, where a regular expression could take exponential time. */
export function matchesGlob(glob: string, key: string): boolean {
  let [inGlob, inKey, star, resume] = [0, 0, -1, 0];
  while (inKey < key.length) {
    if (glob[inGlob] === "*") [star, resume] = [inGlob++, inKey];
    else if (glob[inGlob] === "?" || glob[inGlob] === key[inKey]) [inGlob, inKey] = [inGlob + 1, inKey + 1];
    else if (star >= 0) [inGlob, inKey] = [star + 1, ++resume];
    else return false;
  }
  return /^\**$/.test(glob.slice(inGlob));
}

export function isKeyWatched(key: string, { watchKeys, ignoreKeys }: KeyFilter): boolean {
  const isMatch = (glob: string): boolean => matchesGlob(glob, key);
  return (watchKeys?.some(isMatch) ?? true) && !ignoreKeys?.some(isMatch);
}

import { matchesGlob } from "../../platform/glob.ts";
import { type Parsed, parsed, refused, splitList } from "../../platform/parsing.ts";
import { quote } from "../../platform/printable.ts";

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

export function isKeyWatched(key: string, { watchKeys, ignoreKeys }: KeyFilter): boolean {
  const isMatch = (glob: string): boolean => matchesGlob(glob, key);
  return (watchKeys?.some(isMatch) ?? true) && !ignoreKeys?.some(isMatch);
}

import { matchesGlob } from "../../platform/glob.ts";
import { type Parsed, parsed, refused, splitList } from "../../platform/parsing.ts";
import { listOf } from "../../platform/phrases.ts";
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

/** A sentence on the entries of `watchKeys` that match none of these keys, if there are any. */
export function unmatchedWatchKeys(keys: string[], { watchKeys = [] }: KeyFilter): string | undefined {
  const unmatched = watchKeys.filter((glob) => !keys.some((key) => matchesGlob(glob, key)));
  if (unmatched.length === 0) return undefined;
  const effect =
    unmatched.length === watchKeys.length ? ", so no change to its present keys restarts anything" : "";
  const hint = unmatched.some((glob) => glob.includes(".*"))
    ? ' These are not regular expressions: "*" matches any text.'
    : "";
  const names = listOf(
    unmatched.map((glob) => quote(glob)),
    3,
  );
  return `In watchKeys, ${names} ${unmatched.length === 1 ? "matches" : "match"} no key of the object${effect}. Its keys are: ${listOf(keys, 8) || "none"}.${hint} Correct that, or remove watchKeys.`;
}

export function isKeyWatched(key: string, { watchKeys, ignoreKeys }: KeyFilter): boolean {
  const isMatch = (glob: string): boolean => matchesGlob(glob, key);
  return (watchKeys?.some(isMatch) ?? true) && !ignoreKeys?.some(isMatch);
}

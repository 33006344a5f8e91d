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

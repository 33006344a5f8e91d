import { createHash, createHmac } from "node:crypto";
import { shortHash } from "../../../platform/hash.ts";
import type { Labels } from "../../../platform/kubernetes/selector.ts";
import type { Content } from "../../model.ts";
import type { Fingerprint } from "../../state/object-record.ts";
import { isKeyWatched, type KeyFilter } from "../../annotations/globs.ts";

// Every stored record depends on these hashes. Changing one would make every object look edited.

export interface Difference {
  /** Undefined if the record was too small to keep a hash for each key. */
  keys: string[] | undefined;
  /** No watched key is among them. */
  ignored: boolean;
}

const KEY_HASH_LENGTH = 12;
const MAX_KEY_HASHES_BYTES = 5 * 1024;

/** `secret.salt` names the object, so that two Secrets with one password do not show it. */
export function hashContent(
  object: { data?: Labels | undefined; binaryData?: Labels | undefined },
  secret?: { key: string; salt: string },
): Content {
  const hashes: Content["hashes"] = [];
  for (const section of ["data", "binaryData"] as const) {
    for (const [key, value] of Object.entries(object[section] ?? {})) {
      const hash = secret
        ? createHmac("sha256", secret.key).update(`${secret.salt}\n`)
        : createHash("sha256");
      hashes.push([key, hash.update(`${section}\n${key.length}\n${key}`).update(value).digest("hex")]);
    }
  }
  return { hashes: hashes.sort(([a], [b]) => (a < b ? -1 : 1)), keyId: secret && keyIdOf(secret.key) };
}

export function keyIdOf(key: string): string {
  return createHmac("sha256", key).update("key id").digest("hex").slice(0, 8);
}

export function fingerprintOf({ hashes, keyId }: Content, filter: KeyFilter): Fingerprint {
  const keys = shorten(hashes);
  const detail =
    JSON.stringify(keys).length <= MAX_KEY_HASHES_BYTES
      ? { keys }
      : { watched: watchedDigest(hashes, filter) };
  return { digest: digestOf(hashes), ...detail, ...(keyId && { keyId }) };
}

/** Undefined if the content is what the fingerprint was taken of. */
export function compare(before: Fingerprint, { hashes }: Content, filter: KeyFilter): Difference | undefined {
  if (before.digest === digestOf(hashes)) return undefined;
  if (!before.keys) return { keys: undefined, ignored: before.watched === watchedDigest(hashes, filter) };

  const keys = differingKeys(new Map(before.keys), new Map(shorten(hashes)));
  // The whole digest differs, so with no key to blame two short hashes have collided.
  if (keys.length === 0) return { keys: undefined, ignored: false };
  return { keys, ignored: !keys.some((key) => isKeyWatched(key, filter)) };
}

/** Those added, removed or changed, sorted. */
export function differingKeys(old: ReadonlyMap<string, string>, next: ReadonlyMap<string, string>): string[] {
  return [...new Set([...old.keys(), ...next.keys()])].filter((key) => old.get(key) !== next.get(key)).sort();
}

function shorten(hashes: Content["hashes"]): Content["hashes"] {
  return hashes.map(([key, hash]) => [key, hash.slice(0, KEY_HASH_LENGTH)]);
}

/** Each hash covers its key's name already. */
function digestOf(hashes: Content["hashes"]): string {
  return shortHash(hashes.map(([, hash]) => hash).join(""), 64);
}

function watchedDigest(hashes: Content["hashes"], filter: KeyFilter): string {
  return digestOf(hashes.filter(([key]) => isKeyWatched(key, filter)));
}

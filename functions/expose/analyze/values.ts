import type { V1ServicePort } from "@kubernetes/client-node";
import { FAILSAFE_SCHEMA, load, YAMLException } from "js-yaml";
import { isOurAnnotation } from "../../platform/annotations.ts";
import { matchesGlob } from "../../platform/glob.ts";
import { isRecord } from "../../platform/json.ts";
import { isObjectName } from "../../platform/kubernetes/object-names.ts";
import { parseBoolean, type Parsed, parsed, refused } from "../../platform/parsing.ts";
import { listOf } from "../../platform/phrases.ts";
import { printable, quote, truncate } from "../../platform/printable.ts";

// The value of each annotation, as a person typed it.

/** An HTTPRoute allows no more. */
const MAX_PATH = 1024;
const MAX_NAME = 63;
const MAX_ANNOTATIONS = 16 * 1024;

/** Narrower than the API's rule. Some ingress controllers copy a path into their configuration as it is. */
const PATH = /^(?:[-\w/.~:@+=,]|%(?!2f)[\da-f]{2})+$/i;

export function parsePath(text: string): Parsed<string> {
  const path = text.trim();
  if (path.length > MAX_PATH) return refused(`it is longer than ${MAX_PATH} characters. Shorten it.`);
  if (!path.startsWith("/")) return refused(`${quote(text)} is not a path. Begin it with "/", as in "/api".`);
  if (!PATH.test(path))
    return refused(
      `${quote(text)} is not a plain path. Use letters, digits and "/-_.~". It is a prefix, so it needs no wildcard.`,
    );
  if (/\/\/|\/\.\.?(\/|$)/.test(path))
    return refused(`${quote(text)} has an empty, "." or ".." segment. Remove that.`);
  return parsed(path);
}

export function parseSwitchOrPath(text: string): Parsed<boolean | string> {
  if (text.trim().startsWith("/")) return parsePath(text);
  const result = parseBoolean(text);
  return result.ok
    ? result
    : refused(`${quote(text)} is not "true", "false" or a path. A path begins with "/", as in "/api".`);
}

export function parseRouteName(text: string): Parsed<string> {
  const name = text.trim();
  if (name.length <= MAX_NAME && isObjectName(name)) return parsed(name);
  return refused(`${quote(text)} is not a name. Use up to ${MAX_NAME} lower-case letters, digits and "-".`);
}

/** The ports that can carry HTTP. */
export function tcpPorts(ports: V1ServicePort[] = []): V1ServicePort[] {
  return ports.filter(({ protocol = "TCP" }) => protocol === "TCP");
}

export function parsePort(text: string, ports: V1ServicePort[]): Parsed<number> {
  const typed = text.trim().toLowerCase();
  const found =
    ports.find(({ port }) => /^\d+$/.test(typed) && port === Number(typed)) ??
    ports.find(({ name }) => name === typed);
  if (found) return parsed(found.port);
  const known = ports.map(({ name, port }) => (name ? `${port} (${name})` : String(port)));
  return refused(
    `the Service has no TCP port ${quote(text)}. Give the name or number of one of ${listOf(known)}.`,
  );
}

/** YAML lines of `key: value`. One that is not allowed refuses them all: it may be the one that asks for a password. */
export function parseAnnotations(text: string, allowed: string[]): Parsed<Record<string, string>> {
  const tooLong = refused(`it holds more than ${MAX_ANNOTATIONS} characters. Shorten it.`);
  const remedy = 'Write one "key: value" on each line, and quote a value that has special characters.';
  if (text.length > MAX_ANNOTATIONS) return tooLong;
  let document: unknown;
  try {
    // This schema keeps `true` and `010` as the text that they are.
    document = load(text, { schema: FAILSAFE_SCHEMA }) ?? {};
  } catch (error) {
    const cause = error instanceof YAMLException ? error.reason : "it is nested too deeply";
    return refused(`it is not YAML (${truncate(printable(cause), 100)}). ${remedy}`);
  }
  if (!isRecord(document)) return refused(`it is not a map. ${remedy}`);

  const entries: [string, string][] = [];
  for (const [key, value] of Object.entries(document)) {
    if (typeof value !== "string" && value !== null)
      return refused(`the value of ${quote(key)} is not text. ${remedy}`);
    if (isOurAnnotation(key)) return refused(`${quote(key)} belongs to this controller. Remove that line.`);
    entries.push([key, value ?? ""]);
  }
  // YAML's aliases can repeat a value.
  if (entries.reduce((sum, [, value]) => sum + value.length, 0) > MAX_ANNOTATIONS) return tooLong;
  const denied = entries.filter(([key]) => !allowed.some((glob) => matchesGlob(glob, key)));
  if (denied.length === 0) return parsed(Object.fromEntries(entries));
  const keys = denied.map(([key]) => quote(key));
  return refused(
    `EXPOSE_ALLOWED_ANNOTATIONS does not allow ${listOf(keys, 3)}. Remove that here, or have it added to that setting.`,
  );
}

import { domainToASCII } from "node:url";
import { isObjectName } from "../../platform/kubernetes/object-names.ts";
import { type Parsed, parsed, refused } from "../../platform/parsing.ts";
import { listOf } from "../../platform/phrases.ts";
import { quote } from "../../platform/printable.ts";

const MAX_HOST = 253;
/** DNS allows no more, though the API server does. */
const MAX_LABEL = 63;

export const DEFAULT_TEMPLATE = "{{.Service}}.{{.Namespace}}.{{.Domain}}";

/** Gives the one spelling of a host, so that two Services cannot both claim it. */
export function parseHost(text: string): Parsed<string> {
  const typed = text.trim().toLowerCase().replace(/\.$/, "");
  if (typed.length > MAX_HOST)
    return refused(`${quote(text)} is longer than ${MAX_HOST} characters. Shorten it.`);
  if (/[/:?#%@\\]/.test(typed))
    return refused(`${quote(text)} is not a host. Leave out the scheme, the port and the path.`);
  const host = /[^ -~]/.test(typed) && !/\s/.test(typed) ? domainToASCII(typed) : typed;
  if (!isObjectName(host) || /^[\d.]+$/.test(host))
    return refused(`${quote(text)} is not a host. Give one DNS name, made of letters, digits, "-" and ".".`);
  const long = host.split(".").find((label) => label.length > MAX_LABEL);
  if (long === undefined) return parsed(host);
  return refused(
    `${quote(long)} has ${long.length} characters, and DNS allows ${MAX_LABEL} between dots. Shorten it.`,
  );
}

export function parseAllowedHost(text: string, domains: string[]): Parsed<string> {
  const host = parseHost(text);
  if (!host.ok || domains.some((domain) => `.${host.value}`.endsWith(`.${domain}`))) return host;
  return refused(
    domains.length === 0
      ? "no host is allowed, as EXPOSE_DOMAINS is empty. Remove the annotation, or have your domain added there."
      : `${quote(host.value)} is not under ${listOf(domains)}. Choose a host that is, or have its domain added to EXPOSE_DOMAINS.`,
  );
}

/** Leaves any other placeholder as it is. */
export function fillTemplate(
  template: string,
  values: Record<"Service" | "Namespace" | "Domain", string>,
): string {
  return template.replace(
    /\{\{\s*\.(Service|Namespace|Domain)\s*\}\}/g,
    (_, name: keyof typeof values) => values[name],
  );
}

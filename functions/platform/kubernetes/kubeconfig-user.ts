import { readFileSync } from "node:fs";
import { isRecord } from "../json.ts";
import { quote } from "../printable.ts";
import { CredentialCache, readTokenFile } from "./credentials.ts";
import { type ExecPlugin, runExecPlugin } from "./exec-plugin.ts";
import { type Entry, pathIn, textOf } from "./kubeconfig-files.ts";

// The parts of a kubeconfig's user that client-node ignores, or takes otherwise than kubectl.

const AUTH_PROVIDERS = ["oidc", "gcp", "azure", "exec", "tokenFile"];

/** The credential of a `tokenFile` or an `exec` plugin. */
export function credentialsOf(user: Entry, cluster: Entry): CredentialCache | undefined {
  const { token, username, exec, "auth-provider": provider } = user.fields;
  if (isRecord(provider) && !AUTH_PROVIDERS.includes(String(provider.name)))
    throw invalid(
      user,
      `has the auth-provider ${quote(String(provider.name))}, which is not supported. Use an exec plugin`,
    );
  const tokenFile = pathIn(user, "tokenFile");
  if (tokenFile) return new CredentialCache(() => readTokenFile(tokenFile, textOf(token)));

  // kubectl runs no plugin for a user who has another way to log in.
  const certificate = user.fields["client-certificate"] || user.fields["client-certificate-data"];
  if (!exec || token || username || certificate) return undefined;
  if (!isPlugin(exec))
    throw invalid(user, "has an invalid exec. Give it a command, and args and env as lists");
  return new CredentialCache(() => runExecPlugin(exec, user.directory, clusterInfo(cluster)));
}

export function impersonationOf(user: Entry): Record<string, string[]> {
  const { as, "as-uid": uid, "as-groups": groups, "as-user-extra": extra } = user.fields;
  const headers = Object.entries({
    "Impersonate-User": as,
    "Impersonate-Uid": uid,
    "Impersonate-Group": groups,
    ...Object.fromEntries(
      Object.entries(isRecord(extra) ? extra : {}).map(([key, values]) => [
        `Impersonate-Extra-${encodeURIComponent(key)}`,
        values,
      ]),
    ),
  })
    .map(([name, values]) => [name, [values || []].flat().map(asHeaderValue)] as const)
    .filter(([, values]) => values.length > 0);
  if (headers.length > 0 && !as)
    throw invalid(user, 'has as-groups, as-uid or as-user-extra, but no "as". Name the user to impersonate');
  return Object.fromEntries(headers);
}

/** Node writes headers in Latin-1, and the API server reads them as UTF-8. */
function asHeaderValue(value: unknown): string {
  return Buffer.from(String(value)).toString("latin1");
}

function isPlugin(exec: unknown): exec is ExecPlugin {
  if (!isRecord(exec) || !textOf(exec.command)) return false;
  const env = exec.env ?? [];
  return Array.isArray(exec.args ?? []) && Array.isArray(env) && env.every(isRecord);
}

function clusterInfo(cluster: Entry): object {
  const { fields } = cluster;
  const caFile = pathIn(cluster, "certificate-authority");
  const extension = [fields.extensions]
    .flat()
    .filter(isRecord)
    .find(({ name }) => name === "client.authentication.k8s.io/exec");
  return {
    server: fields.server,
    "tls-server-name": fields["tls-server-name"],
    "insecure-skip-tls-verify": fields["insecure-skip-tls-verify"],
    "certificate-authority-data": caFile
      ? readFileSync(caFile, "base64")
      : fields["certificate-authority-data"],
    "proxy-url": fields["proxy-url"],
    config: extension?.extension ?? null,
  };
}

function invalid({ name }: Entry, problem: string): Error {
  return new Error(`The kubeconfig's user ${quote(name)} ${problem}.`);
}

import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { text } from "node:stream/consumers";
import { isatty } from "node:tty";
import { formatDuration, MINUTE } from "../duration.ts";
import { messageOf } from "../error-message.ts";
import { isRecord, parseJson } from "../json.ts";
import { quote } from "../printable.ts";
import type { Credential } from "./credentials.ts";

// client-node's own runner sets no KUBERNETES_EXEC_INFO, hides the plugin's prompts, and leaves it waiting
// on a pipe that nobody writes to.

/** A kubeconfig's `exec`. */
export interface ExecPlugin {
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  apiVersion?: string;
  installHint?: string;
  interactiveMode?: string;
  provideClusterInfo?: boolean;
}

/** Long enough for a login in a browser. Every call waits for the plugin, so it cannot have for ever. */
const LOGIN_TIMEOUT = 5 * MINUTE;

/** `directory` is the kubeconfig's, and `cluster` is what a plugin with `provideClusterInfo` is told. */
export async function runExecPlugin(
  plugin: ExecPlugin,
  directory: string,
  cluster: object,
): Promise<Credential> {
  const { command, args, env, apiVersion, installHint, interactiveMode, provideClusterInfo } = plugin;
  const failure = (what: string): Error => new Error(`The credential plugin ${quote(command, 300)} ${what}`);
  const interactive = interactiveMode !== "Never" && isatty(0);
  if (interactiveMode === "Always" && !interactive)
    throw failure("has interactiveMode: Always, but standard input is not a terminal. Run this on one.");

  const spec = { interactive, ...(provideClusterInfo && { cluster }) };
  // A bare name is looked up in PATH.
  const file = path.basename(command) === command ? command : path.resolve(directory, command);
  const child = spawn(file, args ?? [], {
    stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"],
    env: {
      ...process.env,
      ...Object.fromEntries((env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: "ExecCredential", apiVersion, spec }),
    },
    signal: AbortSignal.timeout(LOGIN_TIMEOUT),
  });
  const [output, [code, signal]] = await Promise.all([text(child.stdout), once(child, "close")]).catch(
    (cause: unknown) => {
      throw child.killed
        ? failure(`did not finish in ${formatDuration(LOGIN_TIMEOUT)}. Log in with kubectl first.`)
        : failure(
            `cannot be run: ${messageOf(cause)}. ${installHint ?? "Install it, or mend the kubeconfig."}`,
          );
    },
  );
  if (code !== 0) throw failure(`ended with ${code ?? signal}. See what it wrote to standard error.`);

  const credential = toCredential(parseJson(output));
  if (credential) return credential;
  // Its output is left out, since it can hold a token.
  throw failure(
    "printed no ExecCredential with a token, or a certificate and key. Run it by hand to see why.",
  );
}

function toCredential(document: unknown): Credential | undefined {
  const status = isRecord(document) && isRecord(document.status) ? document.status : {};
  const [token, cert, key, expiry] = [
    "token",
    "clientCertificateData",
    "clientKeyData",
    "expirationTimestamp",
  ]
    .map((field) => status[field])
    .map((value) => (typeof value === "string" && value ? value : undefined));
  if (!token && !(cert && key)) return undefined;
  // One with no expiry is good until the API server refuses it.
  return { token, cert, key, expiresAt: Date.parse(expiry ?? "") || Infinity };
}

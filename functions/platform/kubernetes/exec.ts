import type { RequestOptions } from "node:https";
import { Writable } from "node:stream";
import type { KubeConfig, V1Status } from "@kubernetes/client-node";
import { Exec } from "@kubernetes/client-node/dist/exec.js";

export interface Command {
  namespace: string;
  pod: string;
  container: string;
  command: string[];
}

/** `refusal` is the API server's status, if it did not let the command run. With neither field, no answer came. */
export interface Exit {
  code?: number;
  refusal?: number;
}

/** Runs a command in a container, with no shell, and discards what it prints. `authorize` adds our credentials. */
export function runCommand(
  config: KubeConfig,
  authorize: (options: RequestOptions) => Promise<void>,
  { namespace, pod, container, command }: Command,
  signal: AbortSignal,
): Promise<Exit> {
  const ours: KubeConfig = Object.assign(Object.create(config), {
    applyToHTTPSOptions: (options: RequestOptions) => authorize(Object.assign(options, { signal })),
  });
  const discard = (): Writable => new Writable({ write: (_chunk, _encoding, done) => done() });
  return new Promise((resolve) => {
    signal.addEventListener("abort", () => resolve({}));
    new Exec(ours)
      .exec(namespace, pod, container, command, discard(), discard(), null, false, (status) =>
        resolve(exitOf(status)),
      )
      .then(
        (socket) => {
          socket.on("close", () => resolve({}));
          signal.addEventListener("abort", () => socket.terminate());
        },
        ({ message = "" }: { message?: string }) => {
          const [, status] = /Unexpected server response: (\d+)/.exec(message) ?? [];
          resolve(status ? { refusal: Number(status) } : {});
        },
      );
  });
}

function exitOf({ status, details }: V1Status): Exit {
  const code = details?.causes?.find(({ reason }) => reason === "ExitCode")?.message;
  return status === "Success" ? { code: 0 } : code ? { code: Number(code) } : {};
}

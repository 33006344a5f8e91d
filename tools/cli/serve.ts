import type { ConfigWatcher } from "../../functions/config-watcher/app.ts";
import { closeOnSignal, listen } from "../../functions/config-watcher/server.ts";
import type { Environment } from "../../functions/config-watcher/settings.ts";
import { EXIT, type ExitCode } from "./exit.ts";
import type { Options } from "./options.ts";

export interface ServeOptions extends Options {
  port?: string | undefined;
  host?: string | undefined;
}

/** Resolves once it listens. The server then keeps the process alive. */
export async function serve(options: ServeOptions): Promise<ExitCode> {
  const { close } = await listen(await createFunction(options, process.env));
  closeOnSignal(close);
  return EXIT.ok;
}

/** Flags win over the environment. */
export async function createFunction(
  options: ServeOptions,
  environment: Environment,
): Promise<ConfigWatcher> {
  const { namespace, allNamespaces, stateNamespace, port, host, kubeconfig, context } = options;
  // No other command needs express and the rest of the server.
  const { createConfigWatcher } = await import("../../functions/config-watcher/app.ts");
  const settings = {
    ...environment,
    PORT: port ?? environment.PORT,
    HOST: host ?? environment.HOST,
    WATCH_NAMESPACE: allNamespaces ? "*" : (namespace ?? environment.WATCH_NAMESPACE),
    STATE_NAMESPACE: stateNamespace ?? (environment.STATE_NAMESPACE || namespace),
  };
  return createConfigWatcher(settings, { kubeconfig, context });
}

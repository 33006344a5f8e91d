import { CONFIG_WATCHER, type Settings } from "../../../functions/config-watcher/api.ts";
import { type ControllerApp, createApp } from "../../../functions/platform/controller/app.ts";
import type { Environment } from "../../../functions/platform/controller/settings.ts";
import { closeOnSignal, listen } from "../../../functions/platform/http/server.ts";
import { EXIT, type ExitCode } from "../exit.ts";
import type { Options } from "../options.ts";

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
): Promise<ControllerApp<Settings>> {
  const { namespace, allNamespaces, stateNamespace, port, host, kubeconfig, context } = options;
  const settings = {
    ...environment,
    PORT: port ?? environment.PORT,
    HOST: host ?? environment.HOST,
    WATCH_NAMESPACE: allNamespaces ? "*" : (namespace ?? environment.WATCH_NAMESPACE),
    STATE_NAMESPACE: stateNamespace ?? (environment.STATE_NAMESPACE || namespace),
  };
  return createApp(CONFIG_WATCHER, settings, { kubeconfig, context });
}

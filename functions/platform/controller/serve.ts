import { closeOnSignal, listen } from "../http/server.ts";
import { listenStandalone } from "../source/standalone.ts";
import { type ControllerDefinition, createApp } from "./app.ts";
import type { Environment, RuntimeSettings } from "./settings.ts";

/** Resolves once it listens. The server then keeps the process alive, until a signal. */
export type Serve = (environment: Environment, options?: { standalone?: boolean }) => Promise<void>;

export function serverOf<Settings extends RuntimeSettings>(
  definition: ControllerDefinition<Settings>,
): Serve {
  return async (environment, { standalone } = {}) => {
    const { close } = await (standalone ? listenStandalone : listen)(
      await createApp(definition, environment),
    );
    closeOnSignal(close);
  };
}

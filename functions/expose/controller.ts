import type { ControllerDefinition } from "../platform/controller/app.ts";
import { openLedger } from "./ledger.ts";
import { CONTROLLER, SERVICE } from "./model.ts";
import { reconcile } from "./reconcile.ts";
import { readSettings, type Settings } from "./settings.ts";

/** An annotated Service gets an Ingress or an HTTPRoute. */
export const EXPOSE: ControllerDefinition<Settings> = {
  readSettings,
  createController: (settings) => ({
    name: CONTROLLER,
    kinds: [SERVICE],
    // No event carries the old object, so any Service may be one that has just lost its annotation.
    wants: () => true,
    reconcile: (context, request) => reconcile(settings, context, request),
    openLedger: (context) => openLedger(settings, context),
  }),
};

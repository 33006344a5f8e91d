import type { ControllerDefinition } from "../platform/controller/app.ts";
import { Conflict } from "../platform/kubernetes/leases.ts";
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
    reconcile: (context, request) =>
      reconcile(settings, context, request).catch((error: unknown) => {
        // A sweep visits the Services of one host together, and only one wins each write to its Lease.
        // Unlike an event, a visit that fails is not sent again, so the losers go to the queue.
        if (!(error instanceof Conflict) || request.cause !== "sweep") throw error;
        return { outcome: "pending", requeueAt: context.clock.now(), waiting: true, events: [] };
      }),
    openLedger: (context) => openLedger(settings, context),
  }),
};

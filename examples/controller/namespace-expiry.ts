import type { ControllerDefinition } from "../../functions/platform/controller/app.ts";
import type { Context, Request, Result } from "../../functions/platform/controller/controller.ts";
import { readRuntimeSettings, type RuntimeSettings } from "../../functions/platform/controller/settings.ts";
import { namespaces } from "../../functions/platform/kubernetes/namespaces.ts";

const NAME = "namespace-expiry";
const EXPIRES_AT = "example.com/expires-at";

/** Warns of a Namespace once the time in its annotation has come. */
async function reconcile({ kubernetes, clock }: Context, { ref }: Request): Promise<Result> {
  const namespace = await kubernetes.get(namespaces(undefined, ref.name));
  const text = namespace?.metadata.annotations?.[EXPIRES_AT];
  if (text === undefined) return { outcome: "unwatched", events: [] };

  // Date.parse alone would take "7" for July 2001, and a time with no zone for local time.
  const expiresAt = /^\d{4}-\d\d-\d\dT.+(Z|[+-]\d\d:\d\d)$/.test(text.trim()) ? Date.parse(text.trim()) : NaN;
  if (Number.isNaN(expiresAt)) return warn("InvalidExpiry", `Write ${EXPIRES_AT} like 2030-01-31T18:00:00Z.`);
  if (clock.now() < expiresAt) return { outcome: "pending", requeueAt: expiresAt, waiting: true, events: [] };
  return warn("Expired", `This namespace has expired. Delete it, or move ${EXPIRES_AT} on.`);
}

function warn(reason: string, message: string): Result {
  return { outcome: "warned", events: [{ type: "Warning", reason, message }] };
}

export const NAMESPACE_EXPIRY: ControllerDefinition<RuntimeSettings> = {
  readSettings: (environment, namespace) => readRuntimeSettings(environment, namespace, NAME),
  createController: () => ({
    name: NAME,
    kinds: [{ apiVersion: "v1", kind: "Namespace", plural: "namespaces", namespaced: false }],
    wants: ({ annotations = {} }) => EXPIRES_AT in annotations,
    reconcile,
  }),
};

import {
  CONTROLLER,
  type Install,
  OBJECT_KINDS,
  type ObjectRecord,
  objectsOf,
  parseRecord,
  pauseOver,
  type Policy,
  readPolicy,
  type Rules,
  statusAnnotation,
  statusOf,
} from "../../functions/config-watcher/api.ts";
import { writeEvent } from "../../functions/platform/kubernetes/events.ts";
import type { Installation } from "../installation.ts";

// After `resume`, a record says "paused" until the next sweep.

export function isResumed(
  { object, restart }: ObjectRecord,
  policy: Policy,
  install: Install,
  { dryRun }: Pick<Rules, "dryRun">,
): boolean {
  if (restart?.state !== "paused" || policy.paused || policy.dryRun || dryRun) return false;
  return !pauseOver(install, object.namespace, Date.now());
}

/** A team's gate goes by the latest Event, which would still say that someone has to act. */
export async function tellResumed(
  { kubernetes, state, settings }: Installation,
  install: Install,
): Promise<void> {
  for await (const { text } of state.all("record")) {
    const { record } = parseRecord(text);
    if (record?.restart?.state !== "paused") continue;
    const { kind, namespace, name, uid } = record.object;
    const query = { metadataOnly: true, fieldSelector: `metadata.name=${name}` };
    const [object] = await kubernetes.list(objectsOf(kind)(namespace), query);
    if (!object || !isResumed(record, readPolicy(object.metadata.annotations ?? {}), install, settings))
      continue;
    const facts = { ...statusOf(record, record.resourceVersion), state: "pending", blockers: [] };
    await writeEvent(kubernetes, {
      controller: `k8spatterns.io/${CONTROLLER}`,
      regarding: { apiVersion: OBJECT_KINDS[kind].type.apiVersion, kind, namespace, name, uid },
      annotations: statusAnnotation(facts),
      type: "Normal",
      reason: "RestartQueued",
      note: "The pause was lifted. The restart goes on within 5 minutes.",
    });
  }
}

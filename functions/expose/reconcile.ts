import type { Context, Request, Result } from "../platform/controller/controller.ts";
import { act } from "./act.ts";
import { dryRun } from "./analyze/events.ts";
import { analyze } from "./analyze/plan.ts";
import { isSameObject, SERVICE } from "./model.ts";
import { observe, readService } from "./observe.ts";
import type { Settings } from "./settings.ts";

export async function reconcile(
  settings: Settings,
  { kubernetes, clock }: Context,
  request: Request,
): Promise<Result> {
  const ref = { namespace: request.ref.namespace ?? "", name: request.ref.name };
  const observed = await observe(kubernetes, ref, settings);
  if (!observed) return { outcome: "unwatched", events: [] };
  const { service, intent } = observed;
  const uid = service?.metadata.uid;

  const { outcome, steps, warnings, news, requeueAt } = analyze(observed, settings, clock.now());
  const isWriting = steps.some(({ action }) => action === "write");
  const deletions = steps.flatMap((step) => (step.action === "delete" ? step.route : []));
  const isChanging = isWriting || deletions.length > 0;
  if (settings.dryRun) {
    const exposure = isWriting && intent.is === "on" ? intent.exposure : undefined;
    const preview = isChanging && service ? [dryRun(exposure, deletions, settings)] : [];
    return { outcome: isChanging ? "dryRun" : outcome, uid, events: [...warnings, ...preview] };
  }

  const { granted, refusal } = await act(kubernetes, settings.stateNamespace, observed.claims, steps);
  const wake = granted
    .filter((claim) => !isSameObject(claim, ref))
    .map(({ namespace, name }) => ({ kind: SERVICE.kind, namespace, name }));
  if (refusal) return { outcome: "held", uid, wake, events: [refusal] };

  // A create has no version to be conditional on. If the Service has changed meanwhile, the instance that
  // heard of it may have finished before our writes, and nothing but the sweep would undo them.
  const latest = steps.length > 0 ? await readService(kubernetes, ref) : service;
  const isStale = latest?.metadata.resourceVersion !== service?.metadata.resourceVersion;
  const isNews = isChanging || request.cause === "add" || request.cause === "update";
  return {
    outcome,
    uid,
    wake,
    requeueAt: isStale ? clock.now() : requeueAt,
    waiting: !isStale,
    events: isNews ? [...news, ...warnings] : warnings,
  };
}

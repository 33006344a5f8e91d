import type { ControllerDefinition } from "../platform/controller/app.ts";
import type { Context, Controller, Request, Result } from "../platform/controller/controller.ts";
import { NO_LEDGER } from "../platform/controller/ledger.ts";
import type { ObjectRef, ResourceType } from "../platform/kubernetes/resources.ts";
import { act, evictAll } from "./act.ts";
import { analyze, analyzeDryRun, analyzeEvictions } from "./analyze/analyze.ts";
import { event } from "./analyze/events.ts";
import { isNewReport, wants } from "./analyze/marks.ts";
import { CONTROLLER, type Node } from "./model.ts";
import { type NodesReader, listNodes, listRequiredBoots, observe } from "./observe.ts";
import { rebootOf } from "./record.ts";
import { readSettings, type Settings } from "./settings.ts";
import { openRecord, whyUnreadable } from "./store.ts";

export const NODE: ResourceType = { apiVersion: "v1", kind: "Node", plural: "nodes", namespaced: false };

export const NODE_REBOOT: ControllerDefinition<Settings> = { readSettings, createController };

function createController(settings: Settings): Controller {
  // With 200 Nodes in line, a list for each would make every sweep read 40,000 Nodes.
  let sweepsNodes: NodesReader | undefined;
  // A report names its boot, so one from the last sweep is never wrong, only late.
  let requiredBoots = new Map<string, string>();
  return {
    name: CONTROLLER,
    kinds: [NODE],
    wants: (metadata, { name }) => wants(metadata) || isNewReport(metadata, requiredBoots.get(name)),
    reconcile: (context, request) =>
      reconcile(context, request, settings, {
        requiredBoot: requiredBoots.get(request.ref.name),
        sharedNodes: request.cause === "sweep" ? sweepsNodes : undefined,
      }),
    async openLedger({ kubernetes }) {
      let allNodes: Promise<Node[]> | undefined;
      sweepsNodes = () => (allNodes ??= listNodes(kubernetes, settings));
      if (settings.readsSentinels) requiredBoots = await listRequiredBoots(kubernetes, settings.namespace);
      // A Node that was deleted while nothing listened is in no list, and would keep its slot.
      const { record } = await openRecord(kubernetes, settings.stateNamespace);
      const names = new Set(record && [...record.reboots, ...record.backoffs].map(({ node }) => node));
      return { ...NO_LEDGER, recorded: [...names].map(refOf), miss: (ref, tasks) => tasks.visit(ref) };
    },
  };
}

/** What a sweep has read once, for all the Nodes. */
interface FromSweep {
  requiredBoot: string | undefined;
  sharedNodes?: NodesReader | undefined;
}

async function reconcile(
  context: Context,
  request: Request,
  settings: Settings,
  { requiredBoot, sharedNodes }: FromSweep,
): Promise<Result> {
  const { kubernetes, clock } = context;
  const { name } = request.ref;
  const { record, save } = await openRecord(kubernetes, settings.stateNamespace);
  if (!record)
    return { outcome: "held", events: [event("RecordUnreadable", whyUnreadable(settings.stateNamespace))] };

  const observed = await observe(kubernetes, name, record, settings, clock.now(), sharedNodes);
  let decision = (settings.dryRun ? analyzeDryRun : analyze)(
    { ...observed, requiredBoot },
    settings,
    clock.now(),
  );
  // A list that may be minutes old is good enough to wait on, but not to write on.
  if (sharedNodes && decision.record) return reconcile(context, request, settings, { requiredBoot });
  if (decision.evict?.length) {
    // Evictions can be slow, and the source sends nothing else until it has its answer.
    decision = request.storeOnly
      ? { ...decision, requeueAt: clock.now() }
      : analyzeEvictions(observed, await evictAll(kubernetes, decision.evict), clock.now());
  }
  await act(kubernetes, save, observed, decision);

  const { outcome, events = [], requeueAt, wake = [] } = decision;
  return {
    outcome,
    events,
    requeueAt,
    waiting: requeueAt !== undefined && requeueAt > clock.now(),
    uid: observed.node?.uid ?? rebootOf(record, name)?.uid,
    wake: wake.map(refOf),
  };
}

function refOf(name: string): ObjectRef {
  return { kind: NODE.kind, name };
}

import type { ControllerDefinition } from "../platform/controller/app.ts";
import type {
  Context as PlatformContext,
  Controller,
  Request,
  Result,
} from "../platform/controller/controller.ts";
import { Session } from "../platform/controller/session.ts";
import { messageOf } from "../platform/error-message.ts";
import { failedWith } from "../platform/kubernetes/errors.ts";
import { keyOf } from "../platform/kubernetes/resources.ts";
import type { CallApp } from "./act/call-app.ts";
import { Notifier } from "./act/notify.ts";
import { countEvent, INSTRUMENTS, reportResult, toPlatformEvents } from "./act/report.ts";
import { watchedKinds } from "./analyze/change/scope.ts";
import { permissionEvent } from "./analyze/report/refusals.ts";
import { restartedBy } from "./analyze/workload/step-result.ts";
import { isOurAnnotation } from "./annotations/values.ts";
import { type Context, contextOf } from "./context.ts";
import { RecordLedger } from "./ledger.ts";
import { CONTROLLER, type ObjectRef } from "./model.ts";
import { OBJECT_KINDS } from "./objects/kinds.ts";
import { LULL, PodTrigger } from "./observe/pod-trigger.ts";
import { TargetReader } from "./observe/targets.ts";
import { reconcile } from "./reconcile.ts";
import { nextReconcileAt } from "./result.ts";
import { readSettings, type Settings } from "./settings.ts";

/** What a session keeps of one object's restart. */
interface Follower {
  reader: TargetReader;
  trigger: PodTrigger;
  sweptAt: number | undefined;
}

const followers = new WeakMap<Session, Follower>();

/** `callApp` stands in for the calls that reload an app. */
export function createController(settings: Settings, callApp?: CallApp): Controller {
  const notifier = settings.notifyUrl && new Notifier(settings.notifyUrl, settings.notifyLevel ?? "info");
  // The write that takes our annotations away must be seen too. An instance that has just started leaves that to the sweep.
  let watched = new Set<string>();
  return {
    name: CONTROLLER,
    kinds: watchedKinds(settings).map((kind) => OBJECT_KINDS[kind].type),
    continueType: "io.k8spatterns.restart.continue",
    instruments: INSTRUMENTS,
    // Any workload may name any object.
    wants({ annotations = {} }, ref) {
      if (settings.workloadAnnotations) return true;
      if (!Object.keys(annotations).some(isOurAnnotation)) return watched.delete(keyOf(ref));
      watched.add(keyOf(ref));
      return true;
    },
    // The platform passes on only objects of the kinds above.
    reconcile: (context, request) =>
      run(
        contextOf(context.kubernetes, settings, { ...context, callApp }),
        notifier,
        context,
        request as Request<ObjectRef>,
      ).catch((error: unknown) => {
        // The platform writes the Event.
        if (failedWith(error, "forbidden"))
          notifier?.notify(
            context.log,
            request.ref as ObjectRef,
            permissionEvent(error),
            context.clock.now(),
          );
        throw error;
      }),
    flush: async () => notifier?.idle(),
    async openLedger({ kubernetes, clock, metrics }) {
      const ledger = await RecordLedger.open(contextOf(kubernetes, settings, { clock }), metrics);
      ({ watched } = ledger);
      return ledger;
    },
  };
}

export const CONFIG_WATCHER: ControllerDefinition<Settings> = {
  readSettings,
  createController: (settings) => createController(settings),
};

/** Reconciles, reports, and sees to it that a change to the Pods brings the next reconcile. */
async function run(
  context: Context,
  notifier: Notifier | undefined,
  platform: PlatformContext,
  request: Request<ObjectRef>,
): Promise<Result> {
  const { clock, log, metrics, session } = platform;
  const { settings } = context;
  const { reader, trigger, sweptAt } = followerOf(session, request.ref, clock.now());
  trigger.disarm();
  if (session.hasMissedNews) reader.object.forget();
  session.hasMissedNews = false;

  const { outcome, uid, events, results, after, requeueAt, wake } = await reconcile(
    context,
    request,
    reader,
    sweptAt,
  );
  for (const result of results) reportResult(log, metrics, result);
  if (failedWith(trigger.error, "forbidden")) events.push(permissionEvent(trigger.error));
  else if (trigger.error)
    log.warn(`The watch on Pods broke, so they are listed again: ${messageOf(trigger.error)}`);
  trigger.error = undefined;
  for (const event of events) {
    countEvent(metrics, request.ref, event);
    notifier?.notify(log, request.ref, event, clock.now());
  }

  session.holdsReads = reader.pods.isListed;
  if (requeueAt !== undefined && !request.storeOnly)
    trigger.arm(context, () => nextReconcileAt(after, reader, settings, clock.now()));
  return {
    outcome,
    uid,
    requeueAt,
    wake,
    waiting:
      outcome !== "restarting" &&
      outcome !== "delayed" &&
      requeueAt !== undefined &&
      requeueAt > clock.now() + LULL,
    events: events.flatMap((event) => toPlatformEvents(after, event)),
    summary: { restarted: results.flatMap(restartedBy).map(({ name }) => name) },
  };
}

function followerOf(session: Session, ref: ObjectRef, now: number): Follower {
  const reader = followers.get(session)?.reader ?? new TargetReader(ref);
  const follower = followers.get(session) ?? {
    reader,
    trigger: new PodTrigger(reader, session),
    sweptAt: session.swept ? now : undefined,
  };
  followers.set(session, follower);
  return follower;
}

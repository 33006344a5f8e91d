import type { ReceivedEvent } from "../http/cloud-events.ts";
import { isRecord } from "../json.ts";
import { isNamespaceName, isObjectName } from "../kubernetes/object-names.ts";
import type { ObjectRef, ResourceType } from "../kubernetes/resources.ts";
import type { Labels } from "../kubernetes/selector.ts";
import { printable } from "../printable.ts";
import type { Controller, Request } from "./controller.ts";
import type { Work } from "./queue.ts";
import { covers, type Scope } from "./scope.ts";
import { continueTypeOf } from "./self-call.ts";

const PING_TYPE = "dev.knative.sources.ping";
const SOURCE_TYPE = /^dev\.knative\.apiserver\.(resource|ref)\.(add|update|delete)$/;

/** What an event asks for. */
export type Route =
  | { task: "reconcile"; request: Request }
  | { task: "continue"; work: Work }
  | { task: "sweep" }
  | { task: "ignore"; why: string };

/** Whether an event of this type names an object in its data. */
export function carriesObject(controller: Controller, type: string): boolean {
  return SOURCE_TYPE.test(type) || type === continueTypeOf(controller);
}

/** Nothing in an event is believed beyond which object it names, so a forged one can only cause a reconcile. */
export function routeOf(
  controller: Controller,
  scope: Scope,
  { type, data }: Pick<ReceivedEvent, "type" | "data">,
): Route {
  if (type === PING_TYPE) return { task: "sweep" };
  if (!carriesObject(controller, type)) return { task: "ignore", why: "the type is not one of ours" };

  const [, mode, cause] = SOURCE_TYPE.exec(type) ?? [];
  const payload = isRecord(data) ? data : {};
  const metadata = mode === "resource" && isRecord(payload.metadata) ? payload.metadata : payload;
  const ref = refOf(controller.kinds, payload, metadata);
  if (!ref) return { task: "ignore", why: "the data names no object of a watched kind" };
  if (!covers(scope, ref.namespace)) return { task: "ignore", why: "the object is out of scope" };
  if (!mode) {
    const { takeOver, requeueAt, waiting } = payload;
    const when = { requeueAt: typeof requeueAt === "number" ? requeueAt : 0, waiting: waiting === true };
    return {
      task: "continue",
      work: { ref, takeOver: textOf(takeOver), eventId: textOf(payload.eventId), ...when },
    };
  }

  const request: Request = { ref, cause: cause as "add" | "update" | "delete" };
  if (mode === "ref") return { task: "reconcile", request };
  if (
    !controller.wants({ labels: textsOf(metadata.labels), annotations: textsOf(metadata.annotations) }, ref)
  )
    return { task: "ignore", why: "the object has none of our annotations" };
  return {
    task: "reconcile",
    request: { ...request, resourceVersion: textOf(metadata.resourceVersion), uid: textOf(metadata.uid) },
  };
}

function refOf(
  kinds: ResourceType[],
  { kind, apiVersion }: Record<string, unknown>,
  { namespace, name }: Record<string, unknown>,
): ObjectRef | undefined {
  const type = kinds.find(
    (each) => each.kind === kind && each.apiVersion === (apiVersion ?? each.apiVersion),
  );
  if (!type || typeof name !== "string" || !isObjectName(name)) return undefined;
  if (!type.namespaced) return { kind: type.kind, name };
  return typeof namespace === "string" && isNamespaceName(namespace)
    ? { kind: type.kind, namespace, name }
    : undefined;
}

function textOf(value: unknown): string | undefined {
  return typeof value === "string" && value.length <= 64 ? printable(value) : undefined;
}

function textsOf(value: unknown): Labels {
  const entries = isRecord(value) ? Object.entries(value) : [];
  return Object.fromEntries(
    entries.filter((entry): entry is [string, string] => typeof entry[1] === "string"),
  );
}

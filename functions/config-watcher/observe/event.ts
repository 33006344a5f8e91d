import type { ReceivedEvent } from "../../platform/http/cloud-events.ts";
import { isRecord } from "../../platform/json.ts";
import { isNamespaceName, isObjectName } from "../../platform/kubernetes/object-names.ts";
import { isOurAnnotation } from "../analyze/annotations.ts";
import { isInScope } from "../analyze/scope.ts";
import type { Hint, ObjectRef, Rules } from "../model.ts";

export const CONTINUE_TYPE = "io.k8spatterns.restart.continue";
const PING_TYPE = "dev.knative.sources.ping";
const SOURCE_TYPE = /^dev\.knative\.apiserver\.(resource|ref)\.(add|update|delete)$/;

/** What an event asks for. */
export type Errand =
  | { task: "reconcile"; hint: Hint }
  /** `takeOver` names the claim of the hop before. */
  | { task: "continue"; ref: ObjectRef; takeOver: string | undefined }
  | { task: "sweep" }
  | { task: "ignore"; why: string };

/** Nothing in an event is believed beyond which object it names, so a forged one can only cause a look. */
export function errandOf({ type, data }: ReceivedEvent, rules: Rules): Errand {
  if (type === PING_TYPE) return { task: "sweep" };
  const [, mode, cause] = SOURCE_TYPE.exec(type) ?? [];
  if (!mode && type !== CONTINUE_TYPE) return { task: "ignore", why: "the type is not one of ours" };

  const payload = isRecord(data) ? data : {};
  const metadata = mode === "resource" && isRecord(payload.metadata) ? payload.metadata : payload;
  const ref = refOf(payload, metadata);
  if (!ref) return { task: "ignore", why: "the data names no ConfigMap or Secret" };
  if (!isInScope(ref, rules)) return { task: "ignore", why: "the object is out of scope" };
  if (!mode) return { task: "continue", ref, takeOver: textOf(payload.takeOver) };

  const hint: Hint = { ref, cause: cause as "add" | "update" | "delete" };
  if (mode === "ref") return { task: "reconcile", hint };
  const annotated = isRecord(metadata.annotations) && Object.keys(metadata.annotations).some(isOurAnnotation);
  if (!annotated && !rules.workloadAnnotations)
    return { task: "ignore", why: "the object has none of our annotations" };
  return {
    task: "reconcile",
    hint: { ...hint, resourceVersion: textOf(metadata.resourceVersion), uid: textOf(metadata.uid) },
  };
}

function refOf(
  { kind, apiVersion = "v1" }: Record<string, unknown>,
  { namespace, name }: Record<string, unknown>,
): ObjectRef | undefined {
  if (apiVersion !== "v1" || (kind !== "ConfigMap" && kind !== "Secret")) return undefined;
  if (typeof namespace !== "string" || typeof name !== "string") return undefined;
  return isNamespaceName(namespace) && isObjectName(name) ? { kind, namespace, name } : undefined;
}

function textOf(value: unknown): string | undefined {
  return typeof value === "string" && value.length <= 64 ? value : undefined;
}

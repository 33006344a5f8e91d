import type { V1ConfigMap } from "@kubernetes/client-node";
import type { VersionedLease } from "../../platform/kubernetes/leases.ts";
import { type Addresser, configMaps, secrets, type Stored } from "../../platform/kubernetes/resources.ts";
import type { Observed } from "../analyze/detect/detect-change.ts";
import { hashContent } from "../analyze/detect/fingerprint.ts";
import { wasAnnotatedLast } from "../analyze/detect/first-sight.ts";
import { isInScope } from "../analyze/scope.ts";
import type { Cluster } from "../context.ts";
import type { Config, Hint, ObjectKind, ObjectRef, Rules } from "../model.ts";
import { parseRecord } from "../state/object-record.ts";

type ConfigObject = Pick<V1ConfigMap, "data" | "binaryData">;

export function objectsOf(kind: ObjectKind): Addresser<ConfigObject> {
  return kind === "Secret" ? secrets : configMaps;
}

/** The record is read before the object, so that whoever writes it has seen content at least as new as it holds. */
export async function observeObject(
  { kubernetes, state, settings }: Cluster,
  hint: Hint,
): Promise<{ subject: Observed; slot: VersionedLease }> {
  const { ref } = hint;
  const [slot, install] = await Promise.all([state.readRecord(ref), state.readInstall()]);
  const object = isInScope(ref, settings)
    ? await kubernetes.get(objectsOf(ref.kind)(ref.namespace, ref.name))
    : undefined;
  const config = object && toConfig(ref, object, settings);
  return { subject: { hint, stored: parseRecord(slot.text), install, config }, slot };
}

/** Values go no further than this. */
export function toConfig(ref: ObjectRef, object: Stored<ConfigObject>, { fingerprintKey }: Rules): Config {
  const { metadata } = object;
  if (ref.kind === "Secret" && fingerprintKey === undefined)
    throw new Error("A Secret cannot be hashed without FINGERPRINT_KEY.");
  const secret =
    ref.kind === "Secret" ? { key: fingerprintKey ?? "", salt: `${ref.namespace}/${ref.name}` } : undefined;
  // kubectl keeps a copy of the whole object, data included, in this annotation.
  const { "kubectl.kubernetes.io/last-applied-configuration": _copy, ...annotations } =
    metadata.annotations ?? {};
  return {
    uid: metadata.uid,
    resourceVersion: metadata.resourceVersion,
    createdAt: Date.parse(metadata.creationTimestamp),
    labels: metadata.labels ?? {},
    annotations,
    content: hashContent(object, secret),
    annotatedLast: wasAnnotatedLast(metadata),
  };
}

import type { VersionedLease } from "../../platform/kubernetes/leases.ts";
import { isOlderVersion } from "../../platform/kubernetes/resource-version.ts";
import type { Stored } from "../../platform/kubernetes/resources.ts";
import { parseSemaphore } from "../../platform/scheduling/semaphore.ts";
import type { Observed } from "../analyze/change/detect-change.ts";
import { hashContent } from "../analyze/change/fingerprint.ts";
import { wasAnnotatedLast } from "../analyze/change/first-sight.ts";
import { managersIn } from "../analyze/change/history.ts";
import { isInScope } from "../analyze/change/scope.ts";
import type { Context } from "../context.ts";
import type { Config, ObjectRef, Rules } from "../model.ts";
import { type ConfigObject, isConfidential, objectsOf } from "../objects/kinds.ts";
import type { ObjectRecord } from "../state/object-record.ts";

/** What is known of an object, with the Leases to write back to. */
export interface ObjectRead {
  observed: Observed;
  readAt: number;
  lease: VersionedLease;
  slotsLease: VersionedLease | undefined;
}

export async function readConfig(
  { kubernetes, settings }: Context,
  ref: ObjectRef,
): Promise<Config | undefined> {
  const object =
    isInScope(ref, settings) && (await kubernetes.get(objectsOf(ref.kind)(ref.namespace, ref.name)));
  return object ? toConfig(ref, object, settings) : undefined;
}

export async function observeObject(context: Context, request: Observed["request"]): Promise<ObjectRead> {
  const { state, settings, clock } = context;
  const { ref } = request;
  const readAt = clock.now();
  const [lease, install, first, slotsLease] = await Promise.all([
    state.readRecord(ref),
    state.readInstall(),
    readConfig(context, ref),
    settings.maxConcurrentRestarts === undefined ? undefined : state.readSlots(),
  ]);
  const { stored } = lease;
  const config = mayTrail(first, stored.record) ? await readConfig(context, ref) : first;
  return {
    observed: { request, stored, install, config, slots: slotsLease && parseSemaphore(slotsLease.text) },
    readAt,
    lease,
    slotsLease,
  };
}

/** Whoever writes a record must have seen content at least as new as it holds, or an old edit would count as a new one. */
function mayTrail(config: Config | undefined, record: ObjectRecord | undefined): boolean {
  if (!record) return false;
  if (!config) return record.goneAt === undefined;
  return record.goneAt !== undefined || isOlderVersion(config.resourceVersion, record.resourceVersion);
}

/** Values go no further than this. */
export function toConfig(ref: ObjectRef, object: Stored<ConfigObject>, { fingerprintKey }: Rules): Config {
  const { metadata } = object;
  if (isConfidential(ref) && fingerprintKey === undefined)
    throw new Error("A Secret cannot be hashed without FINGERPRINT_KEY.");
  const secret = isConfidential(ref)
    ? { key: fingerprintKey ?? "", salt: `${ref.namespace}/${ref.name}` }
    : undefined;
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
    immutable: object.immutable === true,
    managers: managersIn(metadata),
    annotatedLast: wasAnnotatedLast(metadata),
  };
}

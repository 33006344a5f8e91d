import { failedWith } from "../../platform/kubernetes/errors.ts";
import type { VersionedLease } from "../../platform/kubernetes/leases.ts";
import { isOlderVersion } from "../../platform/kubernetes/resource-version.ts";
import type { Stored } from "../../platform/kubernetes/resources.ts";
import { parseSemaphore } from "../../platform/scheduling/semaphore.ts";
import type { Observed } from "../analyze/change/detect-change.ts";
import { hashContent } from "../analyze/change/fingerprint.ts";
import { wasAnnotatedLast } from "../analyze/change/first-sight.ts";
import { managersIn } from "../analyze/change/history.ts";
import { cancelledVersion } from "../analyze/change/requests.ts";
import { isInScope, isShared, sharedIdOf } from "../analyze/change/scope.ts";
import { CANCEL_UP_TO } from "../annotations/requests.ts";
import type { Context } from "../context.ts";
import type { Config, ObjectRef, Rules } from "../model.ts";
import { type ConfigObject, isConfidential, objectsOf } from "../objects/kinds.ts";
import type { ObjectRecord } from "../state/object-record.ts";
import { parseSharedRecord } from "../state/shared-record.ts";

/** What is known of an object, with the Leases to write back to. */
export interface ObjectRead {
  observed: Observed;
  readAt: number;
  lease: VersionedLease;
  slotsLease: VersionedLease | undefined;
  sharedLease: VersionedLease | undefined;
}

export async function readConfig(context: Context, ref: ObjectRef): Promise<Config | undefined> {
  const object = await readObject(context, ref);
  return object && toConfig(ref, object, context.settings);
}

async function readObject(
  { kubernetes, settings }: Context,
  ref: ObjectRef,
): Promise<Stored<ConfigObject> | undefined> {
  return isInScope(ref, settings) ? kubernetes.get(objectsOf(ref.kind)(ref.namespace, ref.name)) : undefined;
}

export async function observeObject(context: Context, request: Observed["request"]): Promise<ObjectRead> {
  const { state, settings, clock } = context;
  const { ref } = request;
  const readAt = clock.now();
  const [lease, install, first, slotsLease] = await Promise.all([
    state.readRecord(ref),
    state.readInstall(),
    readObject(context, ref),
    settings.maxConcurrentRestarts === undefined ? undefined : state.readSlots(),
  ]);
  const { stored } = lease;
  const object = mayTrail(first, stored.record) ? await readObject(context, ref) : first;
  const config = object && toConfig(ref, object, settings);
  const version = config && stored.record && cancelledVersion(config, stored.record);
  const isUnseen = object && version && isOlderVersion(stored.record?.resourceVersion ?? "", version);
  const cancelled = isUnseen ? await readAsOf(context, ref, object, version) : undefined;
  const sharedLease =
    config && isShared(ref, settings) ? await state.readShared(sharedIdOf(config)) : undefined;
  const slots = slotsLease && parseSemaphore(slotsLease.text);
  const shared = sharedLease && parseSharedRecord(sharedLease.text);
  return {
    observed: { request, stored, install, config, cancelled, slots, shared },
    readAt,
    lease,
    slotsLease,
    sharedLease,
  };
}

/** Once the API server has forgotten that version, the present data stands for it if it was written before the request. */
async function readAsOf(
  { kubernetes, settings }: Context,
  ref: ObjectRef,
  present: Stored<ConfigObject>,
  resourceVersion: string,
): Promise<Config | undefined> {
  const query = {
    fieldSelector: `metadata.name=${ref.name}`,
    resourceVersion,
    resourceVersionMatch: "Exact",
  } as const;
  try {
    const [past] = await kubernetes.list(objectsOf(ref.kind)(ref.namespace), query);
    return past && toConfig(ref, past, settings);
  } catch (error) {
    if (!failedWith(error, "expired")) throw error;
    const isUnchanged = wasAnnotatedLast(present.metadata, (key) => key === CANCEL_UP_TO);
    return isUnchanged ? { ...toConfig(ref, present, settings), resourceVersion } : undefined;
  }
}

/** Whoever writes a record must have seen content at least as new as it holds, or an old edit would count as a new one. */
function mayTrail(object: Stored | undefined, record: ObjectRecord | undefined): boolean {
  if (!record) return false;
  if (!object) return record.goneAt === undefined;
  return (
    record.goneAt !== undefined || isOlderVersion(object.metadata.resourceVersion, record.resourceVersion)
  );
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

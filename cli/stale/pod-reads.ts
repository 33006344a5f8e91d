import type { V1Container, V1Pod, V1Volume } from "@kubernetes/client-node";
import {
  controllerOf,
  isExempt,
  mountsOf,
  type ObjectRef,
  type OwnerRef,
  readNotes,
  readsOf,
  referencesOf,
} from "../../functions/config-watcher/api.ts";
import { SECOND } from "../../functions/platform/duration.ts";
import type { Stored, Wire } from "../../functions/platform/kubernetes/resources.ts";
import type { Labels } from "../../functions/platform/kubernetes/selector.ts";

/** One way in which one container has taken in an object. */
export interface Reading {
  /** Only `files` are refreshed while it runs. */
  by: "env" | "subPath" | "initContainer" | "files";
  /** Undefined for all of them. */
  keys: string[] | undefined;
  /** When the container started, or was last reloaded. */
  at: number;
}

export interface ObjectReads {
  ref: ObjectRef;
  /** The containers that have started could have done so without it. */
  optional: boolean;
  /** The keys without which they could not. */
  required: string[];
  readings: Reading[];
}

/** The few hundred bytes of a Pod that tell whether it is stale. */
export interface PodReads {
  namespace: string;
  name: string;
  uid: string;
  createdAt: number;
  labels: Labels;
  node: string | undefined;
  controller: OwnerRef | undefined;
  /** It carries `skipRestart`. */
  exempt: boolean;
  objects: ObjectReads[];
}

/** The cluster puts these beside every Pod's token, whether or not anything reads them. */
const CLUSTER_CAS = ["kube-root-ca.crt", "openshift-service-ca.crt"];

/** A reload is noted some seconds after the files were refreshed, and an edit in between has not reached them. */
const REFRESH_TO_NOTE = 15 * SECOND;

/** Undefined for a Pod that has finished or is going. */
export function toPodReads({ metadata, spec, status = {} }: Stored<V1Pod>): PodReads | undefined {
  if (!spec || metadata.deletionTimestamp || ["Succeeded", "Failed"].includes(status.phase ?? ""))
    return undefined;
  const { name, uid, namespace = "", labels = {}, annotations = {} } = metadata;
  const createdAt = Date.parse(metadata.creationTimestamp);
  const statuses = [...(status.containerStatuses ?? []), ...(status.initContainerStatuses ?? [])];
  const allVolumes = (spec.volumes ?? []).map(withoutClusterCa);
  const objects = new Map<string, ObjectReads>();

  const add = (container: Wire<V1Container>, runsOnce: boolean): void => {
    const { running, terminated } = statuses.find((each) => each.name === container.name)?.state ?? {};
    // One that is waiting, as in a crash loop, reads everything afresh when it starts.
    const stamp = running?.startedAt ?? (runsOnce && terminated?.exitCode === 0 && terminated.startedAt);
    if (!stamp) return;
    // The node's clock may be behind the API server's.
    const startedAt = Math.max(Date.parse(stamp), createdAt);
    const mounts = container.volumeMounts ?? [];
    const volumes = allVolumes.filter((volume) => mounts.some((mount) => mount.name === volume.name));
    const refreshed = volumes.filter((volume) =>
      mounts.some((mount) => mount.name === volume.name && !mount.subPath && !mount.subPathExpr),
    );
    const own = { containers: [container], volumes };
    for (const { kind, name: objectName, optional, required } of referencesOf(own)) {
      const ref = { kind, namespace, name: objectName };
      const readings = (mountsOf(own, ref).readsOnce ?? []).map(({ by, keys }): Reading => ({
        by: runsOnce || by === "an init container" ? "initContainer" : by,
        keys,
        at: startedAt,
      }));
      const files = readsOf({ containers: [], volumes: refreshed }, ref);
      if (files && runsOnce) readings.push({ by: "initContainer", keys: files.keys, at: startedAt });
      else if (files)
        readings.push({
          by: "files",
          keys: files.keys,
          at: Math.max(startedAt, reloadedAt(annotations, ref)),
        });
      const before = objects.get(`${kind}/${objectName}`);
      objects.set(`${kind}/${objectName}`, {
        ref,
        optional: optional && (before?.optional ?? true),
        required: [...(before?.required ?? []), ...required],
        readings: [...(before?.readings ?? []), ...readings],
      });
    }
  };
  for (const container of spec.initContainers ?? []) add(container, container.restartPolicy !== "Always");
  for (const container of spec.containers) add(container, false);

  return {
    namespace,
    name,
    uid,
    createdAt,
    labels,
    node: spec.nodeName,
    controller: controllerOf(metadata),
    exempt: isExempt(annotations),
    objects: [...objects.values()],
  };
}

function withoutClusterCa(volume: Wire<V1Volume>): Wire<V1Volume> {
  const sources = volume.projected?.sources;
  if (!sources?.some(({ serviceAccountToken }) => serviceAccountToken)) return volume;
  const others = sources.filter(({ configMap }) => !CLUSTER_CAS.includes(configMap?.name ?? ""));
  return { name: volume.name, projected: { sources: others } };
}

/** 0 if never. A reload for any object rereads every file, and one that has only begun, or was refused, none. */
function reloadedAt(annotations: Labels, ref: ObjectRef): number {
  const finished = Object.entries(annotations).filter(([, value]) => !value.includes(" refreshing "));
  const { note, refreshedAt = 0 } = readNotes(Object.fromEntries(finished), ref);
  return Math.max(note?.at ?? 0, refreshedAt - REFRESH_TO_NOTE);
}

import { readFileSync } from "node:fs";
import { shortHash } from "../../functions/platform/hash.ts";
import { configMaps, events, leases, pods } from "../../functions/platform/kubernetes/resources.ts";
import { until } from "../../tools/lab/until.ts";
import { DETACHED, type Scene } from "./interruptions.ts";
import type { Shop } from "./shop.ts";

// What a release left behind at an interruption, as a fixture. It lets a test upgrade from that release without building it.
// Names are derived here as the releases derived them: they must not follow the code in functions/.

export const [RECORD, ROLE] = ["k8spatterns.io/record", "k8spatterns.io/lease"];
export const EVENT_ANNOTATIONS = ["k8spatterns.io/status", "k8spatterns.io/cause"];

export const short = (uid: string) => uid.slice(0, 8);
export const recordName = (namespace, name = "webapp-config") =>
  `config-watcher-configmap-${shortHash(`ConfigMap/${namespace}/${name}`, 20)}`;
export const waveName = (uid) => `config-watcher-wave-${shortHash(uid, 20)}`;

/** By the name of the interruption. Never edit these files. */
export function pinnedStates(release: string): Record<string, any> {
  return JSON.parse(
    readFileSync(new URL(`../fixtures/interruptions-${release}.json`, import.meta.url), "utf8"),
  );
}

/** A copy with each bound key or value swapped, and every other time moved by `shift`. */
export function rebind(document, bindings: Map<unknown, unknown>, shift = 0) {
  return JSON.parse(JSON.stringify(document), (_key, value) => {
    if (bindings.has(value)) return bindings.get(value);
    if (typeof value === "number") return value > Date.UTC(2020, 0) ? value + shift : value;
    if (typeof value !== "object" || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [bindings.get(key) ?? key, each]));
  });
}

export function createLease(shop: Shop, { name, labels, record }) {
  const metadata = { name, labels, annotations: { [RECORD]: JSON.stringify(record) } };
  return shop.create({ apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata });
}

/** All that `replay` needs, of a scene whose instance has just been killed. */
export async function pin({ shop, script, configs, originals, trackers }: Scene) {
  const { admin, namespace } = shop;
  const objectOf = async (name) => {
    const { uid, resourceVersion } = (await admin.get(configMaps(namespace, name)))!.metadata;
    return { name, uid, resourceVersion };
  };
  const workloadOf = async ({ name }) => {
    const { metadata, spec } = (await admin.get(shop.app("Deployment", name)))!;
    const detached = (await shop.pods(name)).filter((pod) => pod.metadata.labels?.[DETACHED]);
    return {
      name,
      uid: metadata.uid,
      templateAnnotations: spec.template.metadata.annotations ?? {},
      originals: originals[name].map((pod) => pod.metadata.uid),
      removed: trackers[name].removed(),
      detached: detached.map((pod) => pod.metadata.uid),
      created: trackers[name].created(),
    };
  };
  return {
    killedAt: Date.now(),
    namespace,
    objects: await Promise.all(configs.map(objectOf)),
    workloads: await Promise.all(script.apps.map(workloadOf)),
    leases: (await admin.list(leases(namespace))).map(({ metadata: { name, labels, annotations } }) => ({
      name,
      labels,
      record: JSON.parse(annotations![RECORD]),
    })),
    events: (await admin.list(events(namespace)))
      .filter(({ metadata }) => EVENT_ANNOTATIONS.some((key) => metadata.annotations?.[key]))
      .map(({ reason, metadata: { annotations } }) => ({ reason, annotations })),
  };
}

/** Does to the scene's live objects what the release had done when it was killed, and stores its Leases for them. */
export async function replay(scene: Scene, pinned) {
  const { shop, script, originals } = scene;
  const bindings = new Map<unknown, unknown>([[pinned.namespace, shop.namespace]]);
  const bind = (from, to, ...forms) => forms.forEach((form) => bindings.set(form(from), form(to)));
  let latestVersion;

  for (const { name, uid, resourceVersion } of pinned.objects) {
    const { metadata } = await shop.edit(script.value, name);
    bindings.set(uid, metadata.uid).set(resourceVersion, (latestVersion = metadata.resourceVersion));
    const key = (namespace) => `ConfigMap/${namespace}/${name}`;
    const label = (namespace) => `k8spatterns.io/object-${shortHash(key(namespace), 20)}`;
    bind(pinned.namespace, shop.namespace, key, label, (namespace) => recordName(namespace, name));
  }

  for (const workload of pinned.workloads) {
    const { name, removed, detached, created, templateAnnotations } = workload;
    const annotations = rebind(templateAnnotations, bindings);
    const app = await shop.admin.patch(shop.app("Deployment", name), {
      spec: { template: { metadata: { annotations } } },
    });
    bind(workload.uid, app.metadata.uid, String, waveName);
    const liveOf = (uid) => originals[name][workload.originals.indexOf(uid)].metadata;
    for (const uid of workload.originals) bind(uid, liveOf(uid).uid, String, short);

    for (const uid of detached) await detach(shop, liveOf(uid));
    for (const [index, uid] of removed.entries()) {
      await shop.admin.delete(pods(shop.namespace, liveOf(uid).name));
      await untilStarted(scene, name, index + 1);
    }
    const live = await untilStarted(scene, name, created.length);
    created.forEach((uid, index) => bind(uid, live[index], String, short));
  }

  for (const lease of rebind(pinned.leases, bindings, Date.now() - pinned.killedAt)) {
    const { record } = lease;
    if (lease.labels[ROLE] === "wave") record.resourceVersion = latestVersion;
    const cutoff = record.restart?.changes[0].cutoff;
    if (cutoff) Object.assign(cutoff, cutoffOf(scene, record.object.name));
    await createLease(shop, lease);
  }
}

/** The live Pods were not born in the same seconds as the pinned ones. */
function cutoffOf({ script, originals }: Scene, config: string) {
  const stale = script.apps.filter((app) => app.config === config).flatMap(({ name }) => originals[name]);
  const bornAt = ({ metadata }) => Date.parse(metadata.creationTimestamp);
  const at = Math.max(...stale.map(bornAt));
  return { at, uids: stale.filter((pod) => bornAt(pod) === at).map(({ metadata }) => short(metadata.uid)) };
}

function detach(shop: Shop, { name, labels, ownerReferences: [owner] }) {
  return shop.admin.patch(pods(shop.namespace, name), {
    metadata: {
      labels: { "pod-template-hash": null, [DETACHED]: labels["pod-template-hash"] },
      ownerReferences: [{ ...owner, controller: false }],
    },
  });
}

/** Resolves to the UIDs of the app's new Pods, once so many have read their configuration. */
function untilStarted({ shop, trackers }: Scene, app: string, count: number) {
  return until(`${count} new Pods of ${app}`, async () => {
    const created = trackers[app].created();
    const running = (await shop.pods(app)).filter(
      ({ metadata, status }) => created.includes(metadata.uid) && status?.phase === "Running",
    );
    return running.length === count && created;
  });
}

import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../../functions/platform/duration.ts";
import type { Kubernetes } from "../../../functions/platform/kubernetes/client.ts";
import { configMaps, ofKind, pods, secrets } from "../../../functions/platform/kubernetes/resources.ts";
import { adminClient } from "../../cluster/access.ts";
import { createScratchNamespace } from "../../cluster/namespace.ts";
import { workloadManifest } from "../../lab/workloads.ts";
import { figure, interleave, millisecondsOf, ratioRow } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { mebibytes, MIB } from "../memory.ts";
import { inBulk } from "../restarts.ts";
import { metIf } from "../row.ts";

const CLI = path.resolve(import.meta.dirname, "../../../dist/cli.js");
const REPLICAS = 10;
const MEMORY = 256 * MIB;

/** Has the command tell its own peak, in KiB, as the last thing on standard error. */
const TELL_PEAK = `data:text/javascript,import {readFileSync} from "node:fs";
process.on("exit",()=>console.error(parseInt(readFileSync("/proc/self/status","utf8").split("VmHWM:")[1])))`;

export const stale: Measure = {
  name: "stale",
  about: "config-watcher stale -A, with every Pod stale",
  section: "targets",
  async *run(rig) {
    const { kubectl, kubeconfig } = rig.access;
    const [size, namespaces] = rig.size([10_000, 20], [100, 2]);
    const admin = adminClient(rig.access);
    const homes = await inBulk(namespaces, () => createScratchNamespace(admin, "team"));
    const homeOf = (index: number): string => homes[index % namespaces] ?? "";
    await inBulk(size / REPLICAS, (index) => createApp(admin, homeOf(index), `app-${index}`));
    await sleep(SECOND);
    await inBulk(size / REPLICAS, (index) =>
      admin.patch(configMaps(homeOf(index), `app-${index}`), { data: { message: "two" } }),
    );

    let peak = 0;
    const ours = async (): Promise<void> => {
      const flags = ["--import", TELL_PEAK, CLI, "stale", "-A", "--kubeconfig", kubeconfig];
      const child = spawn(rig.runtimes.usual.node, flags);
      const [stdout, stderr, [code]] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        once(child, "close"),
      ]);
      if (code !== 3 || !stdout.includes(`in ${size} of ${size} Pods, in ${size / REPLICAS} workloads`))
        throw new Error(`stale exited with ${code}: ${stdout.slice(-100)} ${stderr}`);
      peak = Math.max(peak, Number(stderr.trim().split("\n").at(-1)) * 1024);
    };
    const baseline = async (): Promise<void> => {
      const flags = ["get", "pods", "-A", "-o", "json", "--kubeconfig", kubeconfig];
      const [code] = await once(spawn(kubectl, flags, { stdio: "ignore" }), "close");
      if (code !== 0) throw new Error(`kubectl exited with ${code}.`);
    };
    const pairs = await interleave(
      { warmUps: 0, samples: rig.size(3, 1) },
      { ours: () => millisecondsOf(ours), baseline: () => millisecondsOf(baseline) },
    );
    const row = ratioRow(
      `\`stale -A\` over ${figure(size)} stale Pods`,
      pairs,
      "`kubectl get pods -A -o json`",
      3,
    );
    yield {
      ...row,
      result: `${row.result}; peak ${mebibytes(peak)}`,
      target: `${row.target}; under ${mebibytes(MEMORY)}`,
      verdict: metIf(row.verdict === "met" && peak < MEMORY),
    };
  },
};

/** Running Pods that read a ConfigMap and a Secret. Their Deployment owns them itself, so that no controller acts on them. */
async function createApp(admin: Kubernetes, namespace: string, name: string): Promise<void> {
  await admin.create(configMaps(namespace), { metadata: { name }, data: { message: "one" } });
  await admin.create(secrets(namespace), { metadata: { name }, stringData: { password: "one" } });
  const { metadata } = await admin.create(
    ofKind("apps/v1", "Deployment")(namespace),
    workloadManifest({ name, config: name, replicas: 0 }),
  );
  const owner = { apiVersion: "apps/v1", kind: "Deployment", name, uid: metadata.uid, controller: true };
  const container = {
    name: "app",
    image: "webapp:1",
    env: [{ name: "MESSAGE", valueFrom: { configMapKeyRef: { name, key: "message" } } }],
    volumeMounts: [{ name: "secret", mountPath: "/secret" }],
  };
  for (let index = 0; index < REPLICAS; index++) {
    const pod = await admin.create(pods(namespace), {
      metadata: {
        name: `${name}-${index}`,
        labels: { app: name },
        annotations: { "stand-in.k8spatterns.io/ignore": "true" },
        ownerReferences: [owner],
      },
      spec: {
        nodeName: "node-1",
        containers: [container],
        volumes: [{ name: "secret", secret: { secretName: name } }],
      },
    });
    const state = { running: { startedAt: pod.metadata.creationTimestamp } };
    const containerStatuses = [
      { name: "app", image: "webapp:1", imageID: "", ready: true, restartCount: 0, state },
    ];
    await admin.patch(
      { ...pods(namespace, pod.metadata.name), subresource: "status" },
      { status: { phase: "Running", containerStatuses } },
    );
  }
}

import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { brotliCompressSync, constants } from "node:zlib";
import type { V1PodSpec } from "@kubernetes/client-node";
import type { Stored, Wire } from "../../functions/platform/kubernetes/resources.ts";
import { type ControllerName, CONTROLLERS, objectNameOf } from "../controllers.ts";
import { PACKAGE_ROOT } from "../package.ts";
import type { KnativeObject } from "./knative.ts";
import type { Manifest } from "./manifests.ts";

export const NODE_IMAGE = "docker.io/library/node:24-slim";
const MAX_BUNDLE_BYTES: number = 1024 * 1024;

const FILE = "bundle.br";
const PACKED = "/opt/config-watcher/packed";
const UNPACKED = "/opt/config-watcher/unpacked";

/** A GitOps tool would prune the last bundle at once, while the Pods that still serve need it to start. */
const KEEP = {
  "argocd.argoproj.io/sync-options": "Prune=false,ServerSideApply=true",
  "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
  "kustomize.toolkit.fluxcd.io/prune": "disabled",
};

/**
 * Whoever may edit ConfigMaps can replace this one, but the hash is in the Service, which they may not edit.
 * The bytes are read once, so what is checked is what runs. Kubernetes would expand `$(` in a command.
 */
const LOADER = `const [file, folder, expected] = process.argv.splice(1, 3, "serve.cjs");
const fs = require("node:fs");
const packed = fs.readFileSync(file);
if (require("node:crypto").createHash("sha256").update(packed).digest("hex") !== expected) {
  console.error("config-watcher: the bundle does not have the expected SHA-256, so it was not run. Delete its ConfigMap, and install again.");
  process.exit(1);
}
const files = JSON.parse(require("node:zlib").brotliDecompressSync(packed));
for (const [name, text] of Object.entries(files)) fs.writeFileSync(folder + "/" + name, text);
require(folder + "/serve.cjs");
`;

/** The server's files but for the other controllers', compressed. */
function packBundle(controller: ControllerName): Buffer {
  const folder = path.join(PACKAGE_ROOT, "dist", "server");
  if (!existsSync(path.join(folder, "serve.cjs")))
    throw new Error("The server is not built. Run npm run build.");
  const others = CONTROLLERS.filter((each) => each !== controller).map((each) => `${each}.cjs`);
  const names = readdirSync(folder)
    .filter((name) => name.endsWith(".cjs") && !others.includes(name))
    .sort();
  const files = Object.fromEntries(
    names.map((name) => [name, readFileSync(path.join(folder, name), "utf8")]),
  );
  // The highest quality takes ten times as long, to save a tenth.
  const packed = brotliCompressSync(JSON.stringify(files), {
    params: { [constants.BROTLI_PARAM_QUALITY]: 9 },
  });
  if (packed.length >= MAX_BUNDLE_BYTES)
    throw new Error("The bundle does not fit in a ConfigMap. Build an image, and name it with --image.");
  return packed;
}

/** The ConfigMap that holds a controller's bundle, and a function that makes a Pod run it on a stock Node image. */
export function bundleFor(
  controller: ControllerName,
  namespace: string,
  image: string,
): { configMap: Manifest; runIn: (pod: Wire<V1PodSpec>) => void } {
  const packed = packBundle(controller);
  const hash = createHash("sha256").update(packed).digest("hex");
  const owner = objectNameOf(controller);
  const name = `${owner}-bundle-${hash.slice(0, 16)}`;
  const configMap = {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name, namespace, labels: { "app.kubernetes.io/name": owner }, annotations: KEEP },
    immutable: true,
    binaryData: { [FILE]: packed.toString("base64") },
  };
  return { configMap, runIn: (pod) => runFromBundle(pod, { name, hash, image }) };
}

/** The name of the ConfigMap that it runs from, unless it runs an image. */
export function bundleOf({ spec }: Pick<Stored<KnativeObject>, "spec">): string | undefined {
  return spec?.template?.spec?.volumes?.find(({ name }) => name === "packed")?.configMap?.name;
}

/** Whether a ConfigMap of this name holds a bundle of the runner's controller, of any release. */
export function isBundleFor({ metadata }: Stored<KnativeObject>, name: string): boolean {
  return name.startsWith(`${metadata.name}-bundle-`);
}

function runFromBundle(
  pod: Wire<V1PodSpec>,
  { name, hash, image }: Record<"name" | "hash" | "image", string>,
): void {
  pod.volumes = [
    { name: "packed", configMap: { name } },
    // serve.cjs loads the files beside it when it needs them, so they have to be on a disk.
    { name: "unpacked", emptyDir: {} },
  ];
  pod.containers = pod.containers.map((container) => ({
    ...container,
    image,
    command: ["node", "-e", LOADER],
    args: [`${PACKED}/${FILE}`, UNPACKED, hash, ...(container.args ?? [])],
    env: [...(container.env ?? []), { name: "NODE_ENV", value: "production" }],
    volumeMounts: [
      { name: "packed", mountPath: PACKED, readOnly: true },
      { name: "unpacked", mountPath: UNPACKED },
    ],
    // The stock image would run as root.
    securityContext: { ...container.securityContext, runAsUser: 65_532, runAsGroup: 65_532 },
  }));
}

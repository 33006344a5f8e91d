import { randomBytes } from "node:crypto";
import { dump } from "js-yaml";
import { CONTROLLER } from "../../../functions/config-watcher/api.ts";
import { covers } from "../../../functions/platform/controller/scope.ts";
import { messageOf } from "../../../functions/platform/error-message.ts";
import { Kubernetes } from "../../../functions/platform/kubernetes/client.ts";
import { failedWith } from "../../../functions/platform/kubernetes/errors.ts";
import { namespaces } from "../../../functions/platform/kubernetes/namespaces.ts";
import { ofKind, secrets, type Stored } from "../../../functions/platform/kubernetes/resources.ts";
import { count } from "../../../functions/platform/phrases.ts";
import { EXIT, type ExitCode, UsageError } from "../exit.ts";
import { argoRollouts, withoutArgoRules } from "../install/argo.ts";
import { firstSweep } from "../install/first-sweep.ts";
import { checkGuard } from "../install/guard.ts";
import { knative, type KnativeObject, missingKnative, whyNotReady } from "../install/knative.ts";
import type { Manifest } from "../install/manifests.ts";
import { describeOwned, findOwned, type Owned } from "../install/owned.ts";
import { pruneAndReattach } from "../install/prune.ts";
import { INSTALL_LABEL, type Release, renderRelease } from "../install/release.ts";
import { installationOf, keyCommand, scopeOf, settingsWithoutSecrets, withSecrets } from "../installation.ts";
import { connectionOf, type Options } from "../options.ts";
import { remark, say, warn } from "../output.ts";

export interface InstallOptions extends Options, Pick<Release, "components" | "image" | "nodeImage" | "env"> {
  watch?: string[] | undefined;
  print?: boolean | undefined;
}

/** As the `secrets` component names them. */
export const KEY_SECRET = "config-watcher-fingerprint-key";
const KEY_ENTRY = "key";

/** Each needs rights or objects to match, which only its flag brings. */
const RESERVED = new Map([
  ["WATCH_NAMESPACE", "Use --watch or --cluster-wide"],
  ["STATE_NAMESPACE", "The records stay in the install's namespace, which -n chooses"],
  ["WATCH_SECRETS", "Use --secrets"],
  ["FINGERPRINT_KEY", `Use --secrets, which keeps the key in the Secret ${KEY_SECRET}`],
  ["WORKLOAD_ANNOTATIONS", "Use --workload-annotations"],
  ...["PORT", "K_SERVICE", "K_CONFIGURATION", "K_REVISION"].map((name): [string, string] => [
    name,
    "Knative sets it",
  ]),
]);

export async function install(options: InstallOptions): Promise<ExitCode> {
  // With a namespace given, --print needs no kubeconfig.
  const home = options.stateNamespace ?? options.namespace ?? connectionOf(options).namespace;
  checkEnv(options.env ?? {}, home);
  if (options.output && !options.print)
    throw new UsageError("-o applies to --print. Add that, or leave out -o.");
  const release = { ...options, home, watch: options.watch ?? [] };
  const manifests = await renderRelease(release);
  const needsKey = release.components.includes("secrets");
  if (options.print) {
    const list = { apiVersion: "v1", kind: "List", items: manifests };
    const documents = manifests.map((manifest) => dump(manifest, { lineWidth: -1, noRefs: true }));
    process.stdout.write(
      options.output === "json" ? `${JSON.stringify(list, undefined, 2)}\n` : documents.join("---\n"),
    );
    if (needsKey)
      remark(
        `The fingerprint key is not included. Make it once, with: ${keyCommand(home, KEY_SECRET, KEY_ENTRY)}`,
      );
    if (!options.image)
      remark("Apply this with kubectl apply --server-side: the bundle is too large for client-side apply.");
    return EXIT.ok;
  }

  const connection = connectionOf(options);
  const kubernetes = Kubernetes.connect(connection);
  await checkCluster(kubernetes, [home, ...release.watch], home);
  if (release.components.includes("guard")) await checkGuard(kubernetes);
  const earlier = await kubernetes.get(knative("Service")(home, CONTROLLER));
  const owned = await findOwned(kubernetes, home, scopeOf(earlier, home));

  say(`Installing in namespace ${home} of context ${connection.context}.`);
  if (needsKey) await ensureKey(kubernetes, home);
  // RBAC lets nobody grant a right that they lack, and a namespace's `admin` has this one only where Argo is.
  const mayGrantArgo = (await argoRollouts(kubernetes, home)) !== "forbidden";
  for (const manifest of mayGrantArgo ? manifests : withoutArgoRules(manifests)) {
    const { apiVersion, kind, metadata } = manifest;
    await kubernetes.apply(ofKind(apiVersion, kind)(metadata.namespace, metadata.name), manifest, CONTROLLER);
    say(`${describeOwned({ kind, ...metadata }, home)} applied`);
  }
  const service = await kubernetes.get(knative("Service")(home, CONTROLLER));
  if (!service)
    throw new Error("The Service was deleted during the install. Run config-watcher install again.");

  const unneeded = owned.filter((each) => !isNeeded(each, manifests, earlier));
  const scope = scopeOf(service, home);
  await pruneAndReattach(kubernetes, home, unneeded, {
    verb: "pruned",
    scope: scopeOf(earlier, home),
    stillSurges: (namespace) => release.components.includes("surge") && covers(scope, namespace),
  });

  const { watched, adopted, failures, problem } = await firstSweep(
    await withSecrets(installationOf(kubernetes, service, home)),
  );
  say(`First sweep: ${count(watched, "object")} watched, ${adopted} newly recorded, no Pod restarted.`);
  if (failures > 0)
    warn(
      `The sweep had ${count(failures, "failure")}, which the function's own sweep tries again. The first: ${problem}`,
    );
  say(`Knative now starts the Service. Check it with: config-watcher doctor -n ${home}`);
  return failures > 0 ? EXIT.attention : EXIT.ok;
}

/** A setting that the function would refuse is refused here, where someone is looking. */
function checkEnv(env: Record<string, string>, home: string): void {
  for (const [name, remedy] of RESERVED)
    if (Object.hasOwn(env, name)) throw new UsageError(`--env cannot set ${name}. ${remedy}.`);
  try {
    settingsWithoutSecrets(env, home);
  } catch (cause) {
    throw new UsageError(messageOf(cause), { cause });
  }
}

async function checkCluster(kubernetes: Kubernetes, needed: string[], home: string): Promise<void> {
  const missing = await missingKnative(kubernetes, home);
  if (missing) throw new Error(`${missing.problem} ${missing.fix}`);
  for (const name of new Set(needed)) {
    // Someone who administers a namespace need not be allowed to read the Namespace object.
    const exists = await kubernetes.get(namespaces(undefined, name)).catch((error: unknown) => {
      if (failedWith(error, "forbidden")) return true;
      throw error;
    });
    if (!exists)
      throw new Error(`There is no namespace ${name}. Make it with: kubectl create namespace ${name}`);
  }
}

/** Create, never apply: under a new key no recorded fingerprint could be compared. */
async function ensureKey(kubernetes: Kubernetes, home: string): Promise<void> {
  const metadata = {
    name: KEY_SECRET,
    labels: { "app.kubernetes.io/name": CONTROLLER, [INSTALL_LABEL]: home },
  };
  try {
    await kubernetes.create(secrets(home), {
      metadata,
      stringData: { [KEY_ENTRY]: randomBytes(32).toString("hex") },
    });
    say(`secret/${KEY_SECRET} created`);
  } catch (error) {
    if (!failedWith(error, "conflict")) throw error;
    say(`secret/${KEY_SECRET} kept`);
  }
}

function isNeeded(object: Owned, manifests: Manifest[], earlier: Stored<KnativeObject> | undefined): boolean {
  const isSame = ({ kind, metadata }: Manifest): boolean =>
    kind === object.kind && metadata.name === object.name && metadata.namespace === object.namespace;
  if (manifests.some(isSame)) return true;
  if (object.kind !== "ConfigMap" || !earlier) return false;
  // Knative serves from the last Ready revision until the new one is, and that needs its bundle to scale from zero.
  const volumes = earlier.spec?.template?.spec?.volumes ?? [];
  return (
    whyNotReady(earlier) !== undefined || volumes.some(({ configMap }) => configMap?.name === object.name)
  );
}

import type { V1Deployment } from "@kubernetes/client-node";
import { CONTROLLER } from "../../functions/config-watcher/api.ts";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { failedWith } from "../../functions/platform/kubernetes/errors.ts";
import { type Addresser, ofKind, type Stored } from "../../functions/platform/kubernetes/resources.ts";
import { ADD_ONS, objectNameOf } from "../controllers.ts";
import { isServed, knative, type KnativeObject, reasonsOf, whyNotReady } from "./knative.ts";

/** What can run a controller: a Knative Service, or in a standalone install a Deployment. */
export const RUNNERS: Record<"Service" | "Deployment", Addresser<KnativeObject>> = {
  Service: knative("Service"),
  Deployment: ofKind("apps/v1", "Deployment"),
};

export type RunnerKind = keyof typeof RUNNERS;
export type Runner = Stored<KnativeObject> & { kind: RunnerKind };

const KINDS = Object.keys(RUNNERS) as RunnerKind[];

export function isRunner({ apiVersion, kind }: { apiVersion: string; kind: string }): boolean {
  return KINDS.some((each) => each === kind && RUNNERS[each]().apiVersion === apiVersion);
}

/** `hidden` names the resources that might hold it, but that the user may not read. */
export async function findRunner(
  kubernetes: Kubernetes,
  namespace: string,
  { name = CONTROLLER, kinds = KINDS }: { name?: string; kinds?: RunnerKind[] } = {},
): Promise<{ runner: Runner | undefined; hidden: string[] }> {
  const hidden: string[] = [];
  const found = await Promise.all(
    kinds.map(async (kind): Promise<Runner[]> => {
      const address = RUNNERS[kind](namespace, name);
      const object = await kubernetes.get(address).catch(async (error: unknown) => {
        if (!failedWith(error, "forbidden")) throw error;
        if (await isServed(kubernetes, address)) hidden.push(error.resource);
        return undefined;
      });
      // The book's shell script also runs as a Deployment named config-watcher.
      const isOurs = kind === "Service" || object?.metadata.labels?.["app.kubernetes.io/name"] === name;
      return object && isOurs ? [{ ...object, kind }] : [];
    }),
  );
  return { runner: newestFirst(found.flat())[0], hidden: hidden.sort() };
}

/** Those of expose and node-reboot, as far as the user may see them. */
export async function findAddOns(kubernetes: Kubernetes, namespace: string): Promise<Runner[]> {
  const found = ADD_ONS.map((each) => findRunner(kubernetes, namespace, { name: objectNameOf(each) }));
  return (await Promise.all(found)).flatMap(({ runner }) => runner ?? []);
}

/** One for each install that the user may see. */
export async function listRunners(kubernetes: Kubernetes, name: string = CONTROLLER): Promise<Runner[]> {
  const query = { labelSelector: `app.kubernetes.io/name=${name}`, fieldSelector: `metadata.name=${name}` };
  const found = await Promise.all(
    KINDS.map(async (kind): Promise<Runner[]> => {
      const items = await kubernetes.list(RUNNERS[kind](), query).catch((error: unknown) => {
        if (failedWith(error, "forbidden", "notFound")) return [];
        throw error;
      });
      return items.map((item) => ({ ...item, kind }));
    }),
  );
  return newestFirst(found.flat()).filter(
    ({ metadata }, index, all) =>
      all.findIndex((each) => each.metadata.namespace === metadata.namespace) === index,
  );
}

/** A switch of mode that was cut short leaves both, and the newer is the one that was asked for. */
function newestFirst(runners: Runner[]): Runner[] {
  return runners.toSorted((a, b) => b.metadata.creationTimestamp.localeCompare(a.metadata.creationTimestamp));
}

/** The Helm release that made it, if one did. Under `helm template` only the labels tell. */
export function helmRelease({ metadata: { labels = {}, annotations = {} } }: Runner): string | undefined {
  const named = annotations["meta.helm.sh/release-name"];
  if (named !== undefined || labels["app.kubernetes.io/managed-by"] !== "Helm") return named;
  return labels["app.kubernetes.io/instance"] ?? "RELEASE";
}

/** Undefined if its latest template is Ready. */
export function whyNotRunning(runner: Runner): string | undefined {
  if (runner.kind === "Service") return whyNotReady(runner);
  const { metadata, spec, status = {} } = runner as unknown as Stored<V1Deployment>;
  if ((status.observedGeneration ?? 0) < (metadata.generation ?? 0))
    return "Kubernetes has not reported on it yet";
  const { replicas = 0, updatedReplicas = 0, availableReplicas = 0, conditions = [] } = status;
  const wanted = spec?.replicas ?? 1;
  if (wanted === 0) return "it is scaled to 0";
  if (updatedReplicas === replicas && availableReplicas >= wanted) return undefined;
  const failing = conditions.filter(
    (each) => each.status === (each.type === "ReplicaFailure" ? "True" : "False"),
  );
  const progress = `${updatedReplicas} of ${wanted} Pods are up to date and ${availableReplicas} available`;
  return [progress, ...reasonsOf(failing)].join("; ");
}

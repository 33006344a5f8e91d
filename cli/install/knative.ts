import type { V1APIResourceList, V1Container, V1PodTemplateSpec } from "@kubernetes/client-node";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import {
  type Address,
  type Addresser,
  ofKind,
  type Stored,
  type Wire,
} from "../../functions/platform/kubernetes/resources.ts";

interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
}

export interface KnativeObject {
  spec?: { replicas?: number; template?: V1PodTemplateSpec; sink?: { ref?: { kind?: string } } };
  status?: {
    observedGeneration?: number;
    conditions?: Condition[];
  };
}

const API_VERSIONS = {
  Service: "serving.knative.dev/v1",
  ApiServerSource: "sources.knative.dev/v1",
  PingSource: "sources.knative.dev/v1",
  Broker: "eventing.knative.dev/v1",
  Trigger: "eventing.knative.dev/v1",
} as const;

export type KnativeKind = keyof typeof API_VERSIONS;

/** Selects what `knative/` holds. */
export const OUR_LABEL = "app.kubernetes.io/name=config-watcher";

export function knative(kind: KnativeKind): Addresser<KnativeObject> {
  return ofKind(API_VERSIONS[kind], kind);
}

/** Asks discovery, which every user may read. A call to the resource is "forbidden" even where there is none. */
export async function isServed(
  kubernetes: Kubernetes,
  { apiVersion, plural }: Address<unknown>,
): Promise<boolean> {
  // With no plural, the address is that of the API version itself.
  const version = await kubernetes.get({ apiVersion } as Address<V1APIResourceList>);
  return version?.resources.some(({ name }) => name === plural) ?? false;
}

/** Says which part of Knative the cluster lacks, if any, and what to do. */
export async function missingKnative(
  kubernetes: Kubernetes,
): Promise<{ problem: string; fix: string } | undefined> {
  const [serving, ...sources] = await Promise.all(
    (["Service", "ApiServerSource", "PingSource"] as const).map((kind) =>
      isServed(kubernetes, knative(kind)()),
    ),
  );
  const missing = [...(serving ? [] : ["Serving"]), ...(sources.every(Boolean) ? [] : ["Eventing"])];
  if (missing.length === 0) return undefined;
  return {
    problem: `This cluster has no Knative ${missing.join(" or ")}.`,
    fix: "Install it (https://knative.dev/docs/install/), or run config-watcher install --standalone, which needs no Knative.",
  };
}

/** Eventing accepts a Broker of any class, and leaves it without a status if nothing implements that class. */
export function missingBrokerClass({
  metadata,
  status,
}: Stored<KnativeObject>): { problem: string; fix: string } | undefined {
  if (status?.conditions?.length) return undefined;
  const name = metadata.annotations?.["eventing.knative.dev/broker.class"];
  return {
    problem: `No controller has taken up the Broker ${metadata.name}, so changes are found up to 5 minutes late. The cluster seems to have no implementation of ${name ? `its class, ${name}` : "a Broker"}.`,
    fix: "Install one, such as Eventing's mt-channel-broker.yaml with in-memory-channel.yaml, or run config-watcher install --reuse --no-broker.",
  };
}

/** Undefined if it is Ready. Ready repeats just one of the conditions under it, and the cause is often in another. */
export function whyNotReady({ metadata, status }: Stored<KnativeObject>): string | undefined {
  const { conditions = [], observedGeneration = 0 } = status ?? {};
  const ready = conditions.find(({ type }) => type === "Ready");
  if (!ready || observedGeneration < (metadata.generation ?? 0)) return "Knative has not reported on it yet";
  if (ready.status === "True") return undefined;
  const failing = conditions.filter((each) => each.status === "False");
  return reasonsOf([ready, ...failing]).join("; ") || "no reason is given";
}

export function reasonsOf(conditions: Condition[]): string[] {
  const texts = conditions.map(({ reason, message }) =>
    [reason, message].filter(Boolean).join(": ").replace(/\.$/, ""),
  );
  return [...new Set(texts)].filter(Boolean);
}

export function containerOf(service: Pick<Stored<KnativeObject>, "spec">): Wire<V1Container> | undefined {
  return service.spec?.template?.spec?.containers[0];
}

/** The variables whose values are in the Service itself. */
export function plainEnv(service: Pick<Stored<KnativeObject>, "spec">): Record<string, string> {
  const variables = containerOf(service)?.env ?? [];
  return Object.fromEntries(
    variables.flatMap(({ name, value }) => (value === undefined ? [] : [[name, value]])),
  );
}

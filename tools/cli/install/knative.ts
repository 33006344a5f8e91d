import type { V1Container, V1PodTemplateSpec } from "@kubernetes/client-node";
import type { Kubernetes } from "../../../functions/platform/kubernetes/client.ts";
import { failedWith } from "../../../functions/platform/kubernetes/errors.ts";
import {
  type Addresser,
  ofKind,
  type Stored,
  type Wire,
} from "../../../functions/platform/kubernetes/resources.ts";

export interface KnativeObject {
  spec?: { template?: V1PodTemplateSpec; sink?: { ref?: { kind?: string } } };
  status?: {
    observedGeneration?: number;
    conditions?: { type: string; status: string; reason?: string; message?: string }[];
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

/** Says which part of Knative the cluster lacks, if any, and what to do. */
export async function missingKnative(
  kubernetes: Kubernetes,
  namespace: string,
): Promise<{ problem: string; fix: string } | undefined> {
  const isServed = (kind: KnativeKind): Promise<boolean> =>
    kubernetes.page(knative(kind)(namespace), { limit: 1, metadataOnly: true }).then(
      () => true,
      (error: unknown) => {
        if (failedWith(error, "notFound")) return false;
        throw error;
      },
    );
  const [serving, ...sources] = await Promise.all(
    (["Service", "ApiServerSource", "PingSource"] as const).map(isServed),
  );
  const missing = [...(serving ? [] : ["Serving"]), ...(sources.every(Boolean) ? [] : ["Eventing"])];
  if (missing.length === 0) return undefined;
  return {
    problem: `This cluster has no Knative ${missing.join(" or ")}.`,
    fix: "Install it (https://knative.dev/docs/install/), or try config-watcher dev, which needs no Knative.",
  };
}

/** Undefined if it is Ready. */
export function whyNotReady({ metadata, status }: Stored<KnativeObject>): string | undefined {
  const ready = status?.conditions?.find(({ type }) => type === "Ready");
  if (!ready || (status?.observedGeneration ?? 0) < (metadata.generation ?? 0))
    return "Knative has not reported on it yet";
  if (ready.status === "True") return undefined;
  return [ready.reason, ready.message].filter(Boolean).join(": ").replace(/\.$/, "") || "no reason is given";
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

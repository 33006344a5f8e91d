import type { V1Service } from "@kubernetes/client-node";
import {
  mentionsExpose,
  readIntent,
  readSettings,
  routeKindOf,
  SERVICE,
  type Settings,
} from "../../functions/expose/api.ts";
import { covers } from "../../functions/platform/controller/scope.ts";
import { withSelected } from "../../functions/platform/controller/selected-namespaces.ts";
import { sourcesOf } from "../../functions/platform/controller/sweep.ts";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { failedWith } from "../../functions/platform/kubernetes/errors.ts";
import { type Address, addresser, addressOf } from "../../functions/platform/kubernetes/resources.ts";
import { matches } from "../../functions/platform/kubernetes/selector.ts";
import { count } from "../../functions/platform/phrases.ts";
import { isServed } from "../install/knative.ts";
import { type AddOnInstall, type Check, failed, type Finding, ok, warning } from "./finding.ts";

const ingressClasses = addresser("networking.k8s.io/v1", "ingressclasses");
const gateways = addresser("gateway.networking.k8s.io/v1", "gateways");
const clusterIssuers = addresser("cert-manager.io/v1", "clusterissuers");

export function checkExpose({ kubernetes, environment, home }: AddOnInstall): Check[] {
  const settings = readSettings(environment, home);
  return [() => checkNamed(kubernetes, settings), () => checkServices(kubernetes, settings)];
}

/** The API server takes a route that names something missing, and then nothing serves it. */
async function checkNamed(kubernetes: Kubernetes, settings: Settings): Promise<Finding[]> {
  const { gateway, ingressClass, issuer } = settings;
  if (gateway && !(await isServed(kubernetes, addressOf(routeKindOf(settings).type))))
    return [
      failed("This cluster has no HTTPRoutes.", "Install the Gateway API's CRDs, or remove EXPOSE_GATEWAY."),
    ];

  async function exists(what: string, setting: string, address: Address): Promise<Finding[]> {
    try {
      if (await kubernetes.get(address)) return [ok(`The ${what} exists.`)];
      return [failed(`There is no ${what}.`, `Make it, or correct ${setting}.`)];
    } catch (error) {
      if (!failedWith(error, "forbidden")) throw error;
      return [warning(`You may not read the ${what}.`, "Ask a cluster administrator whether it exists.")];
    }
  }
  const found = await Promise.all([
    gateway &&
      exists(
        `Gateway ${gateway.namespace}/${gateway.name}`,
        "EXPOSE_GATEWAY",
        gateways(gateway.namespace, gateway.name),
      ),
    ingressClass &&
      exists(`IngressClass ${ingressClass}`, "EXPOSE_INGRESS_CLASS", ingressClasses(undefined, ingressClass)),
    issuer && exists(`ClusterIssuer ${issuer}`, "EXPOSE_ISSUER", clusterIssuers(undefined, issuer)),
  ]);
  return found.flatMap((findings) => findings || []);
}

async function checkServices(kubernetes: Kubernetes, settings: Settings): Promise<Finding[]> {
  const scope = await withSelected(kubernetes, settings.scope);
  const findings: Finding[] = [];
  let exposed = 0;
  for (const source of sourcesOf([SERVICE], scope)) {
    for await (const { items } of kubernetes.pages(addressOf<V1Service>(SERVICE, source.namespace))) {
      for (const service of items) {
        const { namespace, name, labels } = service.metadata;
        const isWatched = covers(scope, namespace) && matches(settings.labels, labels);
        if (!isWatched || !mentionsExpose(service.metadata)) continue;
        const intent = readIntent(service, settings);
        if (intent.is === "on") exposed++;
        else
          findings.push(
            ...intent.problems.map((problem) =>
              failed(`service/${name} in ${namespace} has an invalid annotation.`, problem),
            ),
          );
      }
    }
  }
  return findings.length > 0 ? findings : [ok(`No annotation is invalid, on ${count(exposed, "Service")}.`)];
}

import { CONTROLLER } from "../../functions/config-watcher/api.ts";
import { ofKind, type Stored } from "../../functions/platform/kubernetes/resources.ts";
import {
  knative,
  type KnativeKind,
  type KnativeObject,
  missingBrokerClass,
  OUR_LABEL,
  reasonsOf,
  whyNotReady,
} from "../install/knative.ts";
import { reinstall } from "../install/remedy.ts";
import { type Runner, whyNotRunning } from "../install/runner.ts";
import type { Installation } from "../installation.ts";
import { ifForbidden } from "../permissions.ts";
import { failed, type Finding, ok } from "./finding.ts";

export function checkService({ service, home }: Installation): Finding[] {
  if (service) return checkRunner(service);
  const fix = "Run config-watcher install, or name the install's namespace with --state-namespace.";
  return [failed(`There is no Knative Service or Deployment ${CONTROLLER} in namespace ${home}.`, fix)];
}

export function checkRunner(runner: Runner): Finding[] {
  return [readiness(runner.kind, runner, whyNotRunning(runner))];
}

export async function checkSources(installation: Installation): Promise<Finding[]> {
  const { kubernetes, home, watchesSecrets } = installation;
  const list = (kind: KnativeKind): Promise<Stored<KnativeObject>[]> =>
    kubernetes.list(knative(kind)(home), { labelSelector: OUR_LABEL });
  const sources = await list("ApiServerSource");
  const needed: [KnativeKind, string][] = [
    ["ApiServerSource", CONTROLLER],
    ["PingSource", CONTROLLER],
  ];
  if (watchesSecrets) needed.push(["ApiServerSource", `${CONTROLLER}-secrets`]);
  if (sources.some(({ spec }) => spec?.sink?.ref?.kind === "Broker"))
    needed.push(["Broker", CONTROLLER], ["Trigger", CONTROLLER]);
  return checkKnativeObjects(installation, needed);
}

export function checkKnativeObjects(
  installation: Pick<Installation, "kubernetes" | "service" | "home">,
  needed: [KnativeKind, string][],
): Promise<Finding[]> {
  const { kubernetes, home } = installation;
  return Promise.all(
    needed.map(async ([kind, name]) => {
      const object = await kubernetes.get(knative(kind)(home, name));
      if (!object)
        return failed(`There is no ${kind} ${name} in namespace ${home}.`, `${reinstall(installation)}.`);
      const missing = kind === "Broker" && missingBrokerClass(object);
      if (missing) return failed(missing.problem, missing.fix);
      const why = whyNotReady(object);
      const refusal = why && (await findRefusal(installation, object));
      if (!refusal) return readiness(kind, object, why);
      return failed(
        `${kind} ${name} is not Ready, because its adapter's Pod is refused: ${refusal}.`,
        `Raise the quota or mend the policy that it names. If a quota asks for limits, a LimitRange in namespace ${home} can give the Pod defaults.`,
      );
    }),
  );
}

/** A source says only that its adapter's Deployment is unavailable. That Deployment says why. */
async function findRefusal(
  { kubernetes, home }: Pick<Installation, "kubernetes" | "home">,
  source: Stored<KnativeObject>,
): Promise<string> {
  const deployments = await kubernetes
    .list(ofKind<KnativeObject>("apps/v1", "Deployment")(home))
    .catch(ifForbidden([]));
  const conditions = deployments
    .filter(({ metadata }) => metadata.ownerReferences?.some(({ uid }) => uid === source.metadata.uid))
    .flatMap(({ status }) => status?.conditions ?? []);
  return reasonsOf(
    conditions.filter(({ type, status }) => type === "ReplicaFailure" && status === "True"),
  ).join("; ");
}

function readiness(kind: string, object: Stored<KnativeObject>, why: string | undefined): Finding {
  const { name, namespace } = object.metadata;
  if (why === undefined) return ok(`${kind} ${name} is Ready.`);
  const fix = `If it is new, wait a minute. Else see: kubectl describe ${kind === "Service" ? "ksvc" : kind.toLowerCase()} ${name} -n ${namespace}`;
  return failed(`${kind} ${name} is not Ready: ${why}.`, fix);
}

import {
  CONTROLLER,
  type Install,
  isInScope,
  isOurAnnotation,
  isWatched,
  pausesIn,
  describePause,
  readPolicy,
  readWorkloadPolicy,
  type Rules,
  TEMPLATED_KINDS,
  type WorkloadObject,
} from "../../functions/config-watcher/api.ts";
import { MINUTE } from "../../functions/platform/duration.ts";
import { failedWith } from "../../functions/platform/kubernetes/errors.ts";
import { addressOf, type Stored } from "../../functions/platform/kubernetes/resources.ts";
import { count } from "../../functions/platform/phrases.ts";
import { checkAnnotated } from "./check-annotated.ts";
import type { AddOn } from "./controllers.ts";
import {
  knative,
  type KnativeKind,
  type KnativeObject,
  missingBrokerClass,
  OUR_LABEL,
  whyNotReady,
} from "./install/knative.ts";
import { INSTALL_LABEL } from "./install/release.ts";
import { helmRelease, type Runner, whyNotRunning } from "./install/runner.ts";
import type { Installation } from "./installation.ts";
import { objectsInScope, whyUnwatched } from "./inventory.ts";
import { formatName } from "./options.ts";
import { ago } from "./output.ts";
import { describeScope } from "./pauses.ts";

export type Finding =
  { result: "ok"; message: string } | { result: "warning" | "failed"; message: string; fix: string };

export type Check = () => Finding[] | Promise<Finding[]>;

/** expose or node-reboot, as it is installed. */
export interface AddOnInstall extends Pick<Installation, "kubernetes" | "home" | "environment"> {
  addOn: AddOn;
  service: Runner;
}

/** Each strategy that is asked for, with one of the places that ask for it. */
export type StrategyUses = Map<NonNullable<Rules["restartStrategy"]>, string>;

/** Three of the manifests' pings. */
const SWEEP_OVERDUE = 15 * MINUTE;

export const ok = (message: string): Finding => ({ result: "ok", message });
export const failed = (message: string, fix: string): Finding => ({ result: "failed", message, fix });
export const warning = (message: string, fix: string): Finding => ({ result: "warning", message, fix });

export function checkService({ service, home }: Installation): Finding[] {
  if (service) return checkRunner(service);
  const fix = "Run config-watcher install, or name the install's namespace with --state-namespace.";
  return [failed(`There is no Knative Service or Deployment ${CONTROLLER} in namespace ${home}.`, fix)];
}

export function checkRunner(runner: Runner): Finding[] {
  return [readiness(runner.kind, runner, whyNotRunning(runner))];
}

/** How to apply the install again, with these components as well. */
export function reinstall(
  { service, home }: Pick<Installation, "service" | "home">,
  components: string[] = [],
): string {
  const helm = service && helmRelease(service);
  if (helm)
    return `Run helm upgrade ${helm} -n ${home}${components.length > 0 ? ` with ${components.join(", ")} turned on` : ""}`;
  const flags = components.map((name) => ` --${name}`).join("");
  return service?.metadata.labels?.[INSTALL_LABEL] === home
    ? `Run config-watcher install -n ${home} --reuse${flags}`
    : `Run config-watcher install with this install's flags${flags && `, including${flags}`}`;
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
      return missing ? failed(missing.problem, missing.fix) : readiness(kind, object, whyNotReady(object));
    }),
  );
}

function readiness(kind: string, object: Stored<KnativeObject>, why: string | undefined): Finding {
  const { name, namespace } = object.metadata;
  if (why === undefined) return ok(`${kind} ${name} is Ready.`);
  const fix = `If it is new, wait a minute. Else see: kubectl describe ${kind === "Service" ? "ksvc" : kind.toLowerCase()} ${name} -n ${namespace}`;
  return failed(`${kind} ${name} is not Ready: ${why}.`, fix);
}

export function checkSweep({ lastSweep, cursor }: Install, home: string, isStandalone = false): Finding[] {
  const unfinished = cursor?.failures
    ? [
        failed(
          `A sweep is unfinished, with ${count(cursor.failures, "failure")} so far. The first: ${cursor.problem}`,
          "Mend that. The next sweep tries again.",
        ),
      ]
    : [];
  return [...unfinished, ...checkLastSweep(lastSweep, home, isStandalone)];
}

function checkLastSweep(lastSweep: Install["lastSweep"], home: string, isStandalone: boolean): Finding[] {
  const fix = `${isStandalone ? "Read" : "Check the PingSource, and read"} the function's log: kubectl logs -n ${home} -l ${OUR_LABEL} -c ${CONTROLLER}`;
  if (!lastSweep) return [failed("No sweep has finished.", `One starts every 5 minutes. ${fix}`)];
  const { finishedAt, failures, problem } = lastSweep;
  const message = `The last sweep finished ${ago(finishedAt)}`;
  if (Date.now() - finishedAt > SWEEP_OVERDUE)
    return [failed(`${message}, so missed changes are not being found.`, fix)];
  if (failures === 0) return [ok(`${message}.`)];
  return [
    failed(
      `${message}, with ${count(failures, "failure")}. The first: ${problem}`,
      "Mend that. The next sweep tries again.",
    ),
  ];
}

export function checkSelfCall({ selfCall }: Install): Finding[] {
  if (!selfCall)
    return [
      warning(
        "The function has not tried to call itself yet.",
        "It tries in each sweep. Look again in 5 minutes.",
      ),
    ];
  if (selfCall.problem === undefined) return [ok(`The function reached itself ${ago(selfCall.at)}.`)];
  const fix =
    "Let the function's Pods reach their own Service through any NetworkPolicy or mesh, or set SELF_URL.";
  return [
    failed(
      `The function cannot call itself, so long restarts advance only with sweeps: ${selfCall.problem}`,
      fix,
    ),
  ];
}

export function checkPause(install: Install): Finding[] {
  const findings = pausesIn(install, Date.now()).map((pause) =>
    warning(
      `${describeScope(pause)} is paused, and restarts nothing. It was paused ${describePause(pause)}.`,
      `Run config-watcher resume${pause.only === undefined ? "" : ` --only ${pause.only}`}.`,
    ),
  );
  return findings.length > 0 ? findings : [ok("The install is not paused.")];
}

export async function checkAnnotations(
  installation: Installation,
): Promise<{ findings: Finding[]; strategies: StrategyUses }> {
  const { settings } = installation;
  const findings: Finding[] = [];
  const strategies: StrategyUses = new Map();
  let watched = 0;
  for await (const { ref, metadata } of objectsInScope(installation, undefined)) {
    const { annotations = {} } = metadata;
    const object = `${formatName(ref)} in ${ref.namespace}`;
    if (isWatched(ref, metadata, settings)) {
      const { problems, restartStrategy } = readPolicy(annotations);
      watched++;
      if (restartStrategy)
        strategies.set(restartStrategy, `restartStrategy: ${restartStrategy} on ${object}`);
      findings.push(
        ...problems.map((problem) =>
          failed(`${object} has an invalid annotation, and restarts nothing.`, problem),
        ),
      );
    } else if (Object.keys(annotations).some(isOurAnnotation)) {
      findings.push(warning(`${object} is annotated, but not watched.`, whyUnwatched(metadata, settings)));
    }
  }
  findings.push(...(await checkWorkloads(installation, strategies)));
  return {
    findings:
      findings.length > 0 ? findings : [ok(`None is invalid, on ${count(watched, "watched object")}.`)],
    strategies,
  };
}

/** Adds the strategies that workloads ask for to `strategies`. */
async function checkWorkloads(installation: Installation, strategies: StrategyUses): Promise<Finding[]> {
  const findings: Finding[] = [];
  for await (const { kind, metadata } of workloadsInScope(installation)) {
    const { namespace, name, annotations = {} } = metadata;
    const workload = `${formatName({ kind, name })} in ${namespace}`;
    const { restartStrategy, problems: invalid } = readWorkloadPolicy(annotations);
    findings.push(...invalid.map((problem) => failed(`${workload} has an invalid annotation.`, problem)));
    if (restartStrategy)
      strategies.set(restartStrategy, `restartStrategy: ${restartStrategy} on ${workload}`);
  }
  return [...findings, ...(await checkAnnotated(installation))];
}

async function* workloadsInScope({
  kubernetes,
  settings,
}: Installation): AsyncGenerator<Stored<WorkloadObject> & { kind: string }> {
  const query = { limit: 100, metadataOnly: true };
  for (const where of settings.scope.everywhere ? [undefined] : settings.scope.named) {
    for (const { type } of TEMPLATED_KINDS) {
      try {
        for await (const { items } of kubernetes.pages(addressOf<WorkloadObject>(type, where), query)) {
          for (const item of items) {
            const { namespace = "", name } = item.metadata;
            if (isInScope({ kind: "ConfigMap", namespace, name }, settings))
              yield { ...item, kind: type.kind };
          }
        }
      } catch (error) {
        // A cluster need not have Argo Rollouts, and only an install that lists workloads needs a user who may.
        const isOptional = !settings.workloadAnnotations || type.apiVersion !== "apps/v1";
        if (!isOptional || !failedWith(error, "notFound", "forbidden")) throw error;
      }
    }
  }
}

import {
  CONTROLLER,
  type Install,
  isInScope,
  isOurAnnotation,
  isWatched,
  otherToolProblems,
  readPolicy,
  TEMPLATED_KINDS,
  type WorkloadObject,
} from "../../functions/config-watcher/api.ts";
import { MINUTE } from "../../functions/platform/duration.ts";
import { addressOf, type Stored } from "../../functions/platform/kubernetes/resources.ts";
import { count, listOf } from "../../functions/platform/phrases.ts";
import { argoRollouts, withoutArgoRules } from "./install/argo.ts";
import { knative, type KnativeKind, type KnativeObject, OUR_LABEL, whyNotReady } from "./install/knative.ts";
import { renderShape } from "./install/release.ts";
import type { Installation } from "./installation.ts";
import { objectsInScope, whyUnwatched } from "./inventory.ts";
import { formatName } from "./options.ts";
import { ago } from "./output.ts";
import { describePermission, isGranted, permissionsOf } from "./permissions.ts";

export type Finding =
  { result: "ok"; message: string } | { result: "warning" | "failed"; message: string; fix: string };

/** Three of the manifests' pings. */
const SWEEP_OVERDUE = 15 * MINUTE;

export const ok = (message: string): Finding => ({ result: "ok", message });
export const failed = (message: string, fix: string): Finding => ({ result: "failed", message, fix });
const warning = (message: string, fix: string): Finding => ({ result: "warning", message, fix });

export function checkService({ service, home }: Installation): Finding[] {
  if (service) return [readiness("Service", service)];
  const fix = "Run config-watcher install, or name the install's namespace with --state-namespace.";
  return [failed(`There is no Knative Service ${CONTROLLER} in namespace ${home}.`, fix)];
}

export async function checkSources({ kubernetes, home, watchesSecrets }: Installation): Promise<Finding[]> {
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
  return Promise.all(
    needed.map(async ([kind, name]) => {
      const object = await kubernetes.get(knative(kind)(home, name));
      return object
        ? readiness(kind, object)
        : failed(
            `There is no ${kind} ${name} in namespace ${home}.`,
            "Run config-watcher install with this install's flags.",
          );
    }),
  );
}

function readiness(kind: KnativeKind, object: Stored<KnativeObject>): Finding {
  const { name, namespace } = object.metadata;
  const why = whyNotReady(object);
  if (why === undefined) return ok(`${kind} ${name} is Ready.`);
  const fix = `If it is new, wait a minute. Else see: kubectl describe ${kind === "Service" ? "ksvc" : kind.toLowerCase()} ${name} -n ${namespace}`;
  return failed(`${kind} ${name} is not Ready: ${why}.`, fix);
}

export async function checkPermissions(installation: Installation, usesRollout: boolean): Promise<Finding[]> {
  const { kubernetes, home, settings, service, watchesSecrets } = installation;
  const wanted = {
    secrets: watchesSecrets,
    rollout: usesRollout,
    "workload-annotations": settings.workloadAnnotations,
    "cluster-wide": settings.scope.everywhere,
  };
  const components = Object.entries(wanted).flatMap(([name, isWanted]) => (isWanted ? name : []));
  const functionAccount = service?.spec?.template?.spec?.serviceAccountName ?? CONTROLLER;
  const shape = await renderShape({ home, components, watch: settings.scope.named });
  const hasArgo = (await argoRollouts(kubernetes, home)) === "served";
  const needed = permissionsOf(hasArgo ? shape : withoutArgoRules(shape)).map(({ account, attributes }) => ({
    account: account === CONTROLLER ? functionAccount : account,
    attributes:
      attributes.resource === "leases" ? { ...attributes, namespace: settings.stateNamespace } : attributes,
  }));
  const granted = await Promise.all(needed.map((permission) => isGranted(kubernetes, home, permission)));

  const missing = new Map<string, string[]>();
  for (const { account, attributes } of needed.filter((_permission, index) => !granted[index])) {
    const who = `${attributes.namespace ? `In namespace ${attributes.namespace}` : "Across the cluster"}, the account ${account}`;
    missing.set(who, [...(missing.get(who) ?? []), describePermission(attributes)]);
  }
  if (missing.size === 0)
    return [ok(`All ${needed.length} that the function and its sources need are granted.`)];
  const flags = components.length > 0 ? `, including ${components.map((name) => `--${name}`).join(" ")}` : "";
  const fix = `Run config-watcher install with this install's flags${flags}, or add the rules to the account's Role.`;
  return [...missing].map(([who, what]) => failed(`${who} may not ${listOf(what, 30)}.`, fix));
}

export function checkSweep({ lastSweep, cursor }: Install, home: string): Finding[] {
  const unfinished = cursor?.failures
    ? [
        failed(
          `A sweep is unfinished, with ${count(cursor.failures, "failure")} so far. The first: ${cursor.problem}`,
          "Mend that. The next sweep tries again.",
        ),
      ]
    : [];
  return [...unfinished, ...checkLastSweep(lastSweep, home)];
}

function checkLastSweep(lastSweep: Install["lastSweep"], home: string): Finding[] {
  const fix = `Check the PingSource, and read the function's log: kubectl logs -n ${home} -l ${OUR_LABEL} -c ${CONTROLLER}`;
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

export function checkPause({ pausedAt }: Install): Finding[] {
  return [
    pausedAt === undefined
      ? ok("The install is not paused.")
      : warning("The install is paused, and restarts nothing.", "Run config-watcher resume."),
  ];
}

export async function checkAnnotations(
  installation: Installation,
): Promise<{ findings: Finding[]; usesRollout: boolean }> {
  const { settings } = installation;
  const findings: Finding[] = [];
  let [watched, usesRollout] = [0, false];
  for await (const { ref, metadata } of objectsInScope(installation, undefined)) {
    const { annotations = {} } = metadata;
    const object = `${formatName(ref)} in ${ref.namespace}`;
    if (isWatched(ref, metadata, settings)) {
      const { problems, restartStrategy } = readPolicy(annotations);
      watched++;
      usesRollout ||= restartStrategy === "rollout";
      findings.push(
        ...problems.map((problem) =>
          failed(`${object} has an invalid annotation, and restarts nothing.`, problem),
        ),
      );
    } else if (Object.keys(annotations).some(isOurAnnotation)) {
      findings.push(warning(`${object} is annotated, but not watched.`, whyUnwatched(metadata, settings)));
    }
  }
  if (settings.workloadAnnotations) findings.push(...(await checkWorkloads(installation)));
  return {
    findings:
      findings.length > 0 ? findings : [ok(`None is invalid, on ${count(watched, "watched object")}.`)],
    usesRollout,
  };
}

async function checkWorkloads({ kubernetes, settings }: Installation): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const where of settings.scope.everywhere ? [undefined] : settings.scope.named) {
    for (const { type } of TEMPLATED_KINDS) {
      for await (const { items } of kubernetes.pages(addressOf<WorkloadObject>(type, where), {
        limit: 100,
      })) {
        for (const { metadata, spec } of items) {
          const { namespace = "", name, annotations } = metadata;
          if (!isInScope({ kind: "ConfigMap", namespace, name }, settings)) continue;
          const message = `${formatName({ kind: type.kind, name })} in ${namespace} has an annotation that is not honoured.`;
          const problems = otherToolProblems({ ...spec?.template?.metadata?.annotations, ...annotations });
          findings.push(...problems.map((problem) => failed(message, problem)));
        }
      }
    }
  }
  return findings;
}

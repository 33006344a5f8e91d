import {
  isInScope,
  isOurAnnotation,
  isWatched,
  readPolicy,
  readWorkloadPolicy,
  type Rules,
  TEMPLATED_KINDS,
  type WorkloadObject,
} from "../../functions/config-watcher/api.ts";
import { failedWith } from "../../functions/platform/kubernetes/errors.ts";
import { addressOf, type Stored } from "../../functions/platform/kubernetes/resources.ts";
import { count } from "../../functions/platform/phrases.ts";
import type { Installation } from "../installation.ts";
import { objectsInScope, whyUnwatched } from "../inventory.ts";
import { formatName } from "../options.ts";
import { failed, type Finding, ok, warning } from "./finding.ts";
import { checkStrayAnnotations } from "./stray-annotations.ts";

/** Each strategy that is asked for, with one of the places that ask for it. */
export type StrategyUses = Map<NonNullable<Rules["restartStrategy"]>, string>;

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
  return [...findings, ...(await checkStrayAnnotations(installation))];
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

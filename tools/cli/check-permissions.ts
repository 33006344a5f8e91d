import { CONTROLLER, STRATEGIES } from "../../functions/config-watcher/api.ts";
import { listOf } from "../../functions/platform/phrases.ts";
import { failed, type Finding, ok, reinstall, type StrategyUses } from "./checks.ts";
import { argoRollouts, withoutArgoRules } from "./install/argo.ts";
import { renderShape } from "./install/release.ts";
import type { Installation } from "./installation.ts";
import { describePermission, isGranted, type Permission, permissionsOf } from "./permissions.ts";

export async function checkPermissions(
  installation: Installation,
  annotated: StrategyUses,
): Promise<Finding[]> {
  const { kubernetes, home, settings, watchesSecrets } = installation;
  const uses = new Map(annotated);
  if (settings.restartStrategy)
    uses.set(settings.restartStrategy, `RESTART_STRATEGY=${settings.restartStrategy}`);
  // `auto` needs nothing, since it evicts where it may not surge.
  const needs = [...uses].flatMap(([strategy, use]) =>
    (strategy === "auto" ? [] : STRATEGIES[strategy].needs).map((component) => ({ component, use })),
  );
  const wanted = {
    secrets: watchesSecrets,
    "workload-annotations": settings.workloadAnnotations,
    "cluster-wide": settings.scope.everywhere,
  };
  const components = [
    ...new Set([
      ...Object.entries(wanted).flatMap(([name, isWanted]) => (isWanted ? name : [])),
      ...needs.map(({ component }) => component),
    ]),
  ];
  const needed = await permissionsFor(installation, components);
  const granted = await Promise.all(needed.map((permission) => isGranted(kubernetes, home, permission)));
  const denied = needed.filter((_permission, index) => !granted[index]);
  if (denied.length === 0)
    return [ok(`All ${needed.length} that the function and its sources need are granted.`)];

  const missing = new Map<string, string[]>();
  for (const { account, attributes } of denied) {
    const who = `${attributes.namespace ? `In namespace ${attributes.namespace}` : "Across the cluster"}, the account ${account}`;
    missing.set(who, [...(missing.get(who) ?? []), describePermission(attributes)]);
  }
  const causes: string[] = [];
  for (const { component, use } of needs) {
    const others = await permissionsFor(
      installation,
      components.filter((name) => name !== component),
    );
    const theirs = new Set(others.map((permission) => JSON.stringify(permission)));
    if (denied.some((permission) => !theirs.has(JSON.stringify(permission))))
      causes.push(`${use} needs the ${component} component. `);
  }
  const fix = `${causes.join("")}${reinstall(installation, components)}, or add the rules to the account's Role.`;
  return [...missing].map(([who, what]) => failed(`${who} may not ${listOf(what, 30)}.`, fix));
}

async function permissionsFor(
  { kubernetes, home, settings, service, environment }: Installation,
  components: string[],
): Promise<Permission[]> {
  const functionAccount = service?.spec?.template?.spec?.serviceAccountName ?? CONTROLLER;
  const modes = [
    ...(environment.WATCH_NAMESPACE_SELECTOR ? ["namespace-selector"] : []),
    ...(service?.kind === "Deployment" ? ["standalone"] : []),
  ];
  const shape = await renderShape({
    home,
    components: [...components, ...modes],
    watch: settings.scope.named,
  });
  const hasArgo = (await argoRollouts(kubernetes, home)) === "served";
  return permissionsOf(hasArgo ? shape : withoutArgoRules(shape)).map(({ account, attributes }) => ({
    account: account === CONTROLLER ? functionAccount : account,
    attributes:
      attributes.resource === "leases" ? { ...attributes, namespace: settings.stateNamespace } : attributes,
  }));
}

import type { V1PodDisruptionBudget } from "@kubernetes/client-node";
import { APP, listReboots, readSettings, SENTINEL, type Settings } from "../../functions/node-reboot/api.ts";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { failedWith } from "../../functions/platform/kubernetes/errors.ts";
import { namespaces } from "../../functions/platform/kubernetes/namespaces.ts";
import { ofKind } from "../../functions/platform/kubernetes/resources.ts";
import { count, listOf } from "../../functions/platform/phrases.ts";
import { reinstall } from "../install/remedy.ts";
import { listRunners } from "../install/runner.ts";
import { type AddOnInstall, type Check, failed, type Finding, ok, warning } from "./finding.ts";

const AGENT = `${APP}-agent`;
const ENFORCE = "pod-security.kubernetes.io/enforce";

/** As Knative ships them, each wants 80% of its Pods. That rounds up to all of them below 5 replicas. */
const KNATIVE_BUDGETS = ["activator-pdb", "webhook-pdb", "eventing-webhook"];

export function checkNodeReboot(install: AddOnInstall): Check[] {
  const { kubernetes, environment, home } = install;
  const settings = (): Settings => readSettings(environment, home);
  return [
    () => checkDaemonSet(install, AGENT, "only a Node with an agent of its own can reboot"),
    async () =>
      settings().readsSentinels
        ? checkDaemonSet(install, SENTINEL, "nothing looks for /var/run/reboot-required")
        : [],
    () => checkPodSecurity(kubernetes, home),
    () => checkOnlyOne(kubernetes, home),
    () => checkKnativeBudgets(kubernetes),
    () => checkReboots(kubernetes, settings().stateNamespace),
  ];
}

/** Only a warning, since Nodes that run Flatcar's agent need neither of ours. */
async function checkDaemonSet(install: AddOnInstall, name: string, loss: string): Promise<Finding[]> {
  const { kubernetes, home } = install;
  if (await kubernetes.get(ofKind("apps/v1", "DaemonSet")(home, name)))
    return [ok(`DaemonSet ${name} exists.`)];
  return [warning(`There is no DaemonSet ${name}, so ${loss}.`, `${reinstall(install)}.`)];
}

/** The agent has no Pod until a Node is drained, so nothing else would show this sooner. */
export async function checkPodSecurity(kubernetes: Kubernetes, home: string): Promise<Finding[]> {
  const namespace = await kubernetes.get(namespaces(undefined, home)).catch((error: unknown) => {
    if (!failedWith(error, "forbidden")) throw error;
  });
  const level = namespace?.metadata.labels?.[ENFORCE] ?? "privileged";
  if (level === "privileged") return [];
  return [
    warning(
      `Namespace ${home} enforces the Pod Security level ${level}, which refuses the reboot agent's Pods.`,
      `Run kubectl label namespace ${home} ${ENFORCE}=privileged --overwrite, or install in a namespace of its own.`,
    ),
  ];
}

/** Each would count its own slots, and remove the other's marks from a Node. */
export async function checkOnlyOne(kubernetes: Kubernetes, home: string): Promise<Finding[]> {
  const others = (await listRunners(kubernetes, APP))
    .flatMap(({ metadata }) => metadata.namespace ?? [])
    .filter((namespace) => namespace !== home);
  if (others.length === 0) return [];
  return [
    failed(
      `node-reboot also runs in namespace ${listOf(others)}, and a cluster can have only one.`,
      "Remove it from all namespaces but one.",
    ),
  ];
}

async function checkKnativeBudgets(kubernetes: Kubernetes): Promise<Finding[]> {
  const address = ofKind<V1PodDisruptionBudget>("policy/v1", "PodDisruptionBudget")();
  const lists = KNATIVE_BUDGETS.map((name) =>
    kubernetes.list(address, { fieldSelector: `metadata.name=${name}` }),
  );
  return (await Promise.all(lists)).flat().flatMap(({ metadata: { namespace, name }, status }) => {
    const { expectedPods = 0, desiredHealthy = 0 } = status ?? {};
    if (expectedPods === 0 || desiredHealthy < expectedPods) return [];
    return warning(
      `Knative's PodDisruptionBudget ${name} in ${namespace} needs ${desiredHealthy} of ${count(expectedPods, "Pod")}, so no Node that runs one can be drained.`,
      `Run 5 replicas or more, or loosen it: kubectl patch pdb ${name} -n ${namespace} --type=merge -p '{"spec":{"minAvailable":null,"maxUnavailable":1}}'`,
    );
  });
}

async function checkReboots(kubernetes: Kubernetes, stateNamespace: string): Promise<Finding[]> {
  const all = await listReboots(kubernetes, stateNamespace);
  const stuck = all.filter(({ needsAttention }) => needsAttention);
  if (stuck.length === 0) return [ok(`${count(all.length, "reboot")} in progress.`)];
  return stuck.map(({ node, step, message }) =>
    failed(
      step === "backingOff"
        ? `Node ${node} could not be drained.`
        : `Node ${node} is not back, so reboots have halted.`,
      message ?? `See: kubectl describe node ${node}`,
    ),
  );
}

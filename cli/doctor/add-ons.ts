import { messageOf } from "../../functions/platform/error-message.ts";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { type AddOn, controllerOf, DEFINITIONS } from "../controllers.ts";
import { containerOf, plainEnv } from "../install/knative.ts";
import type { Runner } from "../install/runner.ts";
import { checkExpose } from "./expose.ts";
import { type AddOnInstall, type Check, failed, warning } from "./finding.ts";
import { checkNodeReboot } from "./node-reboot.ts";
import { checkAddOnPermissions } from "./permissions.ts";
import { checkKnativeObjects, checkRunner } from "./readiness.ts";

const OWN_CHECKS: Record<AddOn, (install: AddOnInstall) => Check[]> = {
  expose: checkExpose,
  "node-reboot": checkNodeReboot,
};

/** What `doctor` runs for expose or node-reboot. */
export function addOnChecks(kubernetes: Kubernetes, service: Runner): Check[] {
  const addOn = controllerOf(service) as AddOn;
  const { name, namespace: home = "" } = service.metadata;
  const install = { kubernetes, home, service, addOn, environment: plainEnv(service) };
  const checks: Check[] = [() => checkRunner(service)];
  if (service.kind === "Service")
    checks.push(() =>
      checkKnativeObjects(install, [
        ["ApiServerSource", name],
        ["PingSource", name],
      ]),
    );

  const { env = [], envFrom = [] } = containerOf(service) ?? {};
  const isPartial = envFrom.length > 0 || env.some(({ valueFrom }) => valueFrom);
  if (isPartial)
    checks.push(() => [
      warning(
        `The ${service.kind} takes settings from other objects, and these checks go by their defaults.`,
        "Put the values in its env.",
      ),
    ]);
  try {
    DEFINITIONS[addOn].readSettings(install.environment, home);
  } catch (error) {
    const finding = (isPartial ? warning : failed)(
      "A setting is invalid, so the function cannot start.",
      messageOf(error),
    );
    return [...checks, () => [finding]];
  }
  return [...checks, () => checkAddOnPermissions(install), ...OWN_CHECKS[addOn](install)];
}

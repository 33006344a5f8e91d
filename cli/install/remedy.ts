import type { Installation } from "../installation.ts";
import { INSTALL_LABEL } from "./release.ts";
import { helmRelease } from "./runner.ts";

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

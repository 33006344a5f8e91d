import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { dump } from "js-yaml";
import { loadConnection } from "../../functions/platform/kubernetes/kubeconfig.ts";
import type { ClusterAccess } from "../cluster/access.ts";

interface Choice {
  /** The current one if unset. */
  context?: string;
  namespace: string;
  /** In place of the context's user. */
  token?: string;
}

/**
 * Returns a `KUBECONFIG` whose current context is the chosen one. The first file in it sets the current context,
 * so a new file in front chooses without changing the user's, and without copying a credential.
 */
export function chooseIn(
  { kubeconfig, directory }: Pick<ClusterAccess, "kubeconfig" | "directory">,
  { context, namespace, token }: Choice,
): string {
  const { config } = loadConnection({ kubeconfig, context });
  const name = `config-watcher-${randomUUID().slice(0, 8)}`;
  const cluster = config.getCurrentCluster()?.name;
  const user = token ? name : config.getCurrentUser()?.name;
  const choice = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    contexts: [{ name, context: { cluster, user, namespace } }],
    users: token ? [{ name, user: { token } }] : [],
  };
  const file = path.join(directory, `${name}.yaml`);
  writeFileSync(file, dump(choice), { mode: 0o600 });
  return [file, kubeconfig].join(path.delimiter);
}

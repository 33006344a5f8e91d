import { randomUUID } from "node:crypto";
import { homedir, tmpdir } from "node:os";
import path from "node:path";
import { messageOf } from "../../functions/platform/error-message.ts";
import { loadConnection } from "../../functions/platform/kubernetes/kubeconfig.ts";
import { adminClient, type ClusterAccess } from "../cluster/access.ts";
import { findKubectl } from "../cluster/binaries.ts";
import { namespaces } from "../cluster/namespace.ts";
import { chooseIn } from "./kubeconfig.ts";
import { inScratch } from "./scratch.ts";
import { runSuite, type SuiteOptions } from "./suite.ts";
import { RUN_LABEL } from "./target.ts";

/** Runs the suite in new namespaces of the named cluster, and deletes them. The user's kubeconfig is only read. */
export function onContext(context: string, options: SuiteOptions, signal: AbortSignal): Promise<number> {
  return inScratch(path.join(tmpdir(), "config-watcher-node-"), async (directory) => {
    const access = await accessTo(context, directory);
    const kubernetes = adminClient(access);
    const run = randomUUID();
    const listOwn = (): ReturnType<typeof kubernetes.list> =>
      kubernetes.list(namespaces(), { labelSelector: `${RUN_LABEL}=${run}` });
    await listOwn().catch((cause: unknown) => {
      throw new Error(
        `Cannot list the namespaces of the context ${context}: ${messageOf(cause)}. ` +
          "Check that the cluster is running and that you are its administrator.",
        { cause },
      );
    });

    console.error(`Running on the context ${context}, at ${access.server}.`);
    try {
      return await runSuite({ access, isGuest: false, run }, options, signal);
    } finally {
      // A test deletes its own, unless it was interrupted.
      for (const { metadata } of await listOwn())
        if (!metadata.deletionTimestamp) await kubernetes.delete(namespaces(undefined, metadata.name));
    }
  });
}

async function accessTo(context: string, directory: string): Promise<ClusterAccess> {
  const theirs = process.env.KUBECONFIG || path.join(homedir(), ".kube", "config");
  const kubeconfig = chooseIn({ kubeconfig: theirs, directory }, { context, namespace: "default" });
  const server = loadConnection({ kubeconfig }).server.origin;
  // The credentials stay in the kubeconfig, which is all that the suite uses.
  return {
    server,
    caFile: "",
    adminToken: "",
    kubeconfig,
    kubectl: await findKubectl(process.env),
    directory,
  };
}

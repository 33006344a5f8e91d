import { randomUUID } from "node:crypto";
import { homedir, tmpdir } from "node:os";
import path from "node:path";
import { ADMISSION, POLICY, POLICY_BINDING } from "../../cli/install/guard.ts";
import { messageOf } from "../../functions/platform/error-message.ts";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { loadConnection } from "../../functions/platform/kubernetes/kubeconfig.ts";
import { ofKind } from "../../functions/platform/kubernetes/resources.ts";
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
      return await runSuite({ access, run }, options, signal);
    } finally {
      // A test deletes its own, unless it was interrupted.
      for (const { metadata } of await listOwn())
        if (!metadata.deletionTimestamp) await removeNamespace(kubernetes, metadata.name);
    }
  });
}

/** An install's guard belongs to the whole cluster, and would outlive its namespace. */
async function removeNamespace(kubernetes: Kubernetes, name: string): Promise<void> {
  await kubernetes.delete(namespaces(undefined, name));
  for (const kind of [POLICY_BINDING, POLICY]) {
    const address = ofKind(ADMISSION, kind);
    const guards = await kubernetes.list(address(), { labelSelector: `k8spatterns.io/install=${name}` });
    for (const { metadata } of guards) await kubernetes.delete(address(undefined, metadata.name));
  }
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

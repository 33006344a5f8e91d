import { isIPv4 } from "node:net";
import { watchedKinds } from "../../functions/config-watcher/api.ts";
import { MINUTE } from "../../functions/platform/duration.ts";
import { messageOf } from "../../functions/platform/error-message.ts";
import { closeOnSignal } from "../../functions/platform/http/server.ts";
import { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { quote } from "../../functions/platform/printable.ts";
import { sendPing, type Source, startSource } from "../../functions/platform/source/source.ts";
import { EXIT, type ExitCode, UsageError } from "../exit.ts";
import { FEEDS } from "../feeds.ts";
import { connectionOf } from "../options.ts";
import { remark, warn } from "../output.ts";
import { createFunction, run, type ServeOptions } from "./serve.ts";

/** Sooner than the manifests' 5 minutes, since someone is watching. */
const SWEEP_INTERVAL = MINUTE;

/** By its address alone: looking a name up would be a connection made before the user has agreed to any. */
function isOnThisMachine({ hostname }: URL): boolean {
  return (
    ["localhost", "[::1]", "0.0.0.0"].includes(hostname) || (isIPv4(hostname) && hostname.startsWith("127."))
  );
}

/** The function and its built-in sources. Resolves after the first sweep, and runs until a signal. */
export async function dev(options: ServeOptions): Promise<ExitCode> {
  const connection = connectionOf(options);
  const { context, server } = connection;
  if (options.context === undefined && !isOnThisMachine(server)) {
    throw new UsageError(
      `The current context is at ${server.host}, which is not on this machine, and dev replaces Pods with your rights. If you mean it, add --context ${quote(context, 300)}.`,
    );
  }
  const listening = { ...options, host: "127.0.0.1", port: options.port ?? "0" };
  const watcher = await createFunction(listening, {
    ...process.env,
    SELF_URL: undefined,
    K_SERVICE: undefined,
  });
  const { scope, stateNamespace, dryRun } = watcher.settings;
  const every = scope.selector ? "every namespace that WATCH_NAMESPACE_SELECTOR matches" : "every namespace";
  const where = scope.everywhere ? every : `namespace ${scope.named.join(", ")}`;
  remark(
    `Acting on context ${quote(context, 300)} at ${server.host}, in ${where}. Records go to namespace ${stateNamespace}.`,
  );
  if (dryRun) remark("This is a dry run. It keeps records of its own, and removes them when it stops.");
  if (!watchedKinds(watcher.settings).includes("Secret"))
    remark("Secrets are not watched. Set WATCH_SECRETS=true to have them watched too.");

  const { port, close } = await run(watcher, options);
  const sink = `http://127.0.0.1:${port}`;
  const sweep = async (): Promise<void> => {
    const status = await sendPing(sink).then((answer) => answer.status, messageOf);
    if (typeof status === "string" || status >= 300)
      warn(`A sweep failed (${status}). The log above says why.`);
  };
  const sources: Source[] = [];
  const pings = setInterval(() => void sweep(), SWEEP_INTERVAL);
  const stop = async (): Promise<void> => {
    clearInterval(pings);
    await Promise.all(sources.map((source) => source.stop()));
    await close();
  };
  closeOnSignal(stop);
  try {
    const kubernetes = Kubernetes.connect(connection);
    for (const kind of watchedKinds(watcher.settings))
      sources.push(
        await startSource(kubernetes, {
          ...FEEDS[kind],
          sink,
          namespaces: scope.everywhere ? "*" : scope.named,
        }),
      );
  } catch (error) {
    await stop();
    throw error;
  }
  await sweep();
  const effect = dryRun ? "which Pods would be replaced" : "its Pods replaced";
  remark(`Ready. Edit an annotated ConfigMap to see ${effect}. Ctrl-C stops.`);
  return EXIT.ok;
}

import { readFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { V1Ingress } from "@kubernetes/client-node";
import { load } from "js-yaml";
import { OWNER, SERVICE } from "../../functions/expose/model.ts";
import { INGRESS } from "../../functions/expose/routes/ingress.ts";
import { MINUTE } from "../../functions/platform/duration.ts";
import { follow } from "../../functions/platform/kubernetes/follow.ts";
import { addressOf, events } from "../../functions/platform/kubernetes/resources.ts";
import { startSource } from "../../functions/platform/source/source.ts";
import { accountToken, adminClient, writeKubeconfig } from "../cluster/access.ts";
import { startControlPlane } from "../cluster/control-plane.ts";
import { applyAccounts } from "../cluster/manifests.ts";
import { createScratchNamespace } from "../cluster/namespace.ts";
import { sendPing } from "../cluster/source.ts";
import { until } from "../lab/until.ts";
import type { DemoOptions } from "./demo.ts";
import { startFunction } from "./framework.ts";
import { heading, say, showEvent, showSuccess } from "./screen.ts";
import { contextStage, type Defer, type Stage } from "./stage.ts";

type ExposeStage = Omit<Stage, "connection" | "patience" | "reachesPods">;

const HOST = "shop.example.com";

/** Annotates a Service, and shows its Ingress following it. */
export async function play({ context, keep, defer, catchInterrupt }: DemoOptions): Promise<void> {
  heading("Starting");
  const stage = await (context === undefined ? localStage(defer) : contextStage(context, process.env, defer));
  const signal = catchInterrupt();
  const { kubernetes, namespace, shell } = stage;
  const inherited = Object.entries(process.env).filter(([name]) => !/^(EXPOSE_|WATCH_|DRY_RUN$)/.test(name));
  const env = { ...Object.fromEntries(inherited), EXPOSE_DOMAINS: "example.com" };
  const { url } = await startFunction(stage, env, defer, "expose");
  const source = await startSource(kubernetes, {
    sink: url,
    namespaces: [namespace],
    type: SERVICE,
    mode: "Reference",
  });
  defer(() => source.stop());
  say(`Cluster    ${stage.description}`);
  say(`Function   expose on the Functions Framework, at ${url}, with EXPOSE_DOMAINS=example.com`);

  await tellStory(stage, url, signal, defer);
  if (!keep) return console.log("\nTo try it with your own kubectl: npm run demo -- expose --keep");
  heading("Still running. Ctrl-C stops it and removes everything. In another terminal:");
  if (shell.setup) say(shell.setup);
  say(`${shell.kubectl} annotate service webapp k8spatterns.io/expose=/mine k8spatterns.io/exposePort-`);
  say(`${shell.kubectl} get ingress\n`);
  while (await sleep(5 * MINUTE, true, { signal }).catch(() => false)) await sendPing(url);
}

/** The function runs as the shipped account. No Pod is needed, so there is no node. */
async function localStage(defer: Defer): Promise<ExposeStage> {
  const controlPlane = await startControlPlane(process.env);
  defer(() => controlPlane.stop());
  const { access } = controlPlane;
  const kubernetes = adminClient(access);
  const namespace = await createScratchNamespace(kubernetes, "demo");
  await applyAccounts(access, { namespace, components: ["expose"] });
  const kubeconfigOf = (token: string): string => writeKubeconfig(access, { token, namespace });
  const setup = `export KUBECONFIG=${kubeconfigOf(access.adminToken)} PATH="$PATH:${path.dirname(access.kubectl)}"`;
  return {
    description: `a control plane at ${access.server}. It has no ingress controller, so no traffic flows.`,
    kubernetes,
    namespace,
    directory: access.directory,
    functionKubeconfig: kubeconfigOf(await accountToken(access, namespace, OWNER)),
    shell: { setup, kubectl: "kubectl" },
  };
}

/** Fails unless the cluster shows each outcome that it announces. */
async function tellStory(
  { kubernetes, namespace }: ExposeStage,
  sink: string,
  signal: AbortSignal,
  defer: Defer,
): Promise<void> {
  const reasons: string[] = [];
  const follower = await follow(kubernetes, events(namespace), {
    onList() {},
    onEvent({ type: change, object: { regarding, type = "Normal", reason = "", note = "" } }) {
      if (change === "DELETED" || regarding?.kind !== SERVICE.kind) return;
      reasons.push(reason);
      showEvent(type, reason, note);
    },
  });
  defer(() => follower.stop());

  async function rules(): Promise<string> {
    const ingresses = await kubernetes.list(addressOf<V1Ingress>(INGRESS.type, namespace));
    const lines = ingresses.flatMap(({ spec }) =>
      (spec?.rules ?? []).flatMap(({ host, http }) =>
        (http?.paths ?? []).map((rule) => `${host}${rule.path} to Service ${rule.backend.service?.name}`),
      ),
    );
    return lines.join(", ");
  }

  async function step(
    title: string,
    change: () => Promise<unknown>,
    reason: string,
    wanted: string,
  ): Promise<void> {
    heading(title);
    reasons.length = 0;
    await change();
    await until(`the Event ${reason}, and ${wanted}`, async () => {
      signal.throwIfAborted();
      return reasons.includes(reason) && (await rules()) === wanted;
    });
    showSuccess(`The namespace's Ingresses route ${wanted}`);
  }

  const services = addressOf(SERVICE, namespace);
  const example = load(
    readFileSync(new URL("../../examples/expose.yaml", import.meta.url), "utf8"),
  ) as object;
  const annotate = (annotations: Record<string, string | null>) => () =>
    kubernetes.patch({ ...services, name: "webapp" }, { metadata: { annotations } });
  const wish = { "k8spatterns.io/expose": "/cart", "k8spatterns.io/exposeHost": HOST };
  const rival = { ...example, metadata: { name: "checkout", annotations: wish } };
  const first = `${HOST}/cart to Service webapp`;
  async function deleteAndSweep(): Promise<void> {
    await kubernetes.delete(addressOf(INGRESS.type, namespace, "webapp"));
    await sendPing(sink);
  }

  await step(
    "1. Apply examples/expose.yaml",
    () => kubernetes.create(services, example),
    "Exposed",
    `webapp.${namespace}.example.com/ to Service webapp`,
  );
  await step("2. Choose a host and a path", annotate(wish), "Exposed", first);
  await step("3. Delete the Ingress by hand, and start a sweep", deleteAndSweep, "Exposed", first);
  await step(
    "4. Name a port that the Service lacks",
    annotate({ "k8spatterns.io/exposePort": "8443" }),
    "InvalidAnnotation",
    first,
  );
  await step(
    "5. Ask for the same host and path from a second Service",
    () => kubernetes.create(services, rival),
    "HostTaken",
    first,
  );
  await step(
    "6. Remove the first Service's annotation",
    annotate({ "k8spatterns.io/expose": null }),
    "Exposed",
    `${HOST}/cart to Service checkout`,
  );
}

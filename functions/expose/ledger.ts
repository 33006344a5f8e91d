import type { Context } from "../platform/controller/controller.ts";
import type { Ledger } from "../platform/controller/ledger.ts";
import { sourcesOf } from "../platform/controller/sweep.ts";
import { failedWith } from "../platform/kubernetes/errors.ts";
import { addressOf } from "../platform/kubernetes/resources.ts";
import { mentionsExpose } from "./analyze/intent.ts";
import { analyze } from "./analyze/plan.ts";
import { type ClaimList, ClaimStore } from "./claim-store.ts";
import { fullName, type Named, type Route, type Service, SERVICE } from "./model.ts";
import { findHostOwner, intentOf, listOwnRoutes, namespaceExists } from "./observe.ts";
import { ownerOf } from "./routes/manifest.ts";
import type { Settings } from "./settings.ts";

/** All that we have written for one Service. */
interface Entry {
  ref: Named;
  routes: Route[];
  claims: Map<string, ClaimList>;
}

/**
 * Our routes and claims lead a sweep to the Services that have lost their annotation, or are gone. They are
 * read in a few lists, so a Service with nothing to do costs no call of its own.
 */
export async function openLedger(
  settings: Settings,
  { kubernetes, clock }: Pick<Context, "kubernetes" | "clock">,
): Promise<Ledger> {
  const entries = new Map<string, Entry>();
  function entryOf({ namespace, name }: Named): Entry {
    const ref = { namespace, name };
    const entry = entries.get(fullName(ref)) ?? { ref, routes: [], claims: new Map() };
    entries.set(fullName(ref), entry);
    return entry;
  }
  /** The version at which each Service needed nothing. */
  const settled = new Map<string, string>();

  const known = new Map<string, boolean>();
  async function exists(name: string): Promise<boolean> {
    const answer = known.get(name) ?? (await namespaceExists(kubernetes, name));
    known.set(name, answer);
    return answer;
  }

  async function survey(namespace: string | undefined): Promise<void> {
    for (const route of await listOwnRoutes(kubernetes, namespace, undefined, settings))
      entryOf({ namespace: route.metadata.namespace ?? "", name: ownerOf(route)?.name ?? "" }).routes.push(
        route,
      );
    for await (const { items } of kubernetes.pages(addressOf<Service>(SERVICE, namespace))) {
      for (const service of items.filter(({ metadata }) => mentionsExpose(metadata))) {
        const entry = entryOf({ namespace: service.metadata.namespace ?? "", name: service.metadata.name });
        const intent = intentOf(service, settings);
        const hostOwner =
          intent.is === "on" ? await findHostOwner(intent.exposure, settings, exists) : undefined;
        const plan = analyze({ ...entry, service, intent, hostOwner }, settings, clock.now());
        if (plan.steps.length + plan.warnings.length === 0 && plan.requeueAt === undefined)
          settled.set(fullName(entry.ref), service.metadata.resourceVersion);
      }
    }
  }

  for (const list of await new ClaimStore(kubernetes, settings.stateNamespace).list())
    for (const claim of list.claims) entryOf(claim).claims.set(list.subject, list);
  for (const { namespace } of sourcesOf([SERVICE], settings.scope)) {
    // The sweep goes on to that namespace's Services, and reports the missing right there.
    await survey(namespace).catch((error: unknown) => {
      if (!failedWith(error, "forbidden")) throw error;
    });
  }

  return {
    recorded: [...entries.values()]
      .filter(({ routes, claims }) => routes.length + claims.size > 0)
      .map(({ ref }) => ({ kind: SERVICE.kind, ...ref })),
    meet(ref, metadata) {
      if (!mentionsExpose(metadata)) return "unwatched";
      return settled.get(fullName(ref)) === metadata.resourceVersion ? "settled" : "due";
    },
    miss: (ref, tasks) => tasks.visit(ref),
    close: () => Promise.resolve(),
  };
}

import type { Event } from "../platform/controller/controller.ts";
import type { Kubernetes } from "../platform/kubernetes/client.ts";
import { failedWith } from "../platform/kubernetes/errors.ts";
import { Conflict } from "../platform/kubernetes/leases.ts";
import { addressOf } from "../platform/kubernetes/resources.ts";
import { isClaimOf } from "./analyze/claims.ts";
import { rejected, title } from "./analyze/events.ts";
import type { Step } from "./analyze/plan.ts";
import { type ClaimList, ClaimStore } from "./claim-store.ts";
import type { Claim, Route } from "./model.ts";
import { ROUTE_KINDS } from "./routes/kinds.ts";
import type { RouteManifest } from "./routes/manifest.ts";

export interface Acted {
  /** The claims that have just been granted. */
  granted: Claim[];
  /** Why the route could not be written. The steps after that were not taken, so an earlier route still serves. */
  refusal?: Event;
}

/** Every write is conditional on what was observed, and throws `Conflict` if that has changed. */
export async function act(
  kubernetes: Kubernetes,
  stateNamespace: string,
  observed: ReadonlyMap<string, ClaimList>,
  steps: Step[],
): Promise<Acted> {
  const store = new ClaimStore(kubernetes, stateNamespace);
  const lists = new Map(observed);
  const granted: Claim[] = [];
  for (const step of steps) {
    if (step.action === "delete") await deleteRoute(kubernetes, step.route);
    else if (step.action === "write") {
      const refusal = await writeRoute(kubernetes, step.manifest);
      if (refusal) return { granted, refusal };
    } else {
      const before = lists.get(step.subject);
      if (!before) throw new Error(`The claims on ${step.subject} were not observed.`);
      lists.set(step.subject, await store.write(before, step.claims));
      granted.push(
        ...step.claims.filter(
          (claim) => claim.held && before.claims.some((was) => !was.held && isClaimOf(was, claim)),
        ),
      );
    }
  }
  return { granted };
}

/** Never server-side apply, which would take over a hand-made route that happens to be the same. */
async function writeRoute(kubernetes: Kubernetes, manifest: RouteManifest): Promise<Event | undefined> {
  const { type } = ROUTE_KINDS[manifest.kind];
  const { namespace, name, resourceVersion } = manifest.metadata;
  try {
    if (resourceVersion) await kubernetes.update(addressOf(type, namespace, name), manifest);
    else await kubernetes.create(addressOf(type, namespace), manifest);
    return undefined;
  } catch (cause) {
    if (failedWith(cause, "conflict") || (resourceVersion && failedWith(cause, "notFound")))
      throw new Conflict(`${title(manifest)} has changed.`, { cause });
    if (failedWith(cause, "denied", "rejected", "notFound")) return rejected(manifest, cause);
    throw cause;
  }
}

async function deleteRoute(kubernetes: Kubernetes, route: Route): Promise<void> {
  const { namespace, name, uid, resourceVersion } = route.metadata;
  try {
    await kubernetes.delete(addressOf(ROUTE_KINDS[route.kind].type, namespace, name), {
      preconditions: { uid, resourceVersion },
    });
  } catch (cause) {
    throw failedWith(cause, "conflict") ? new Conflict(`${title(route)} has changed.`, { cause }) : cause;
  }
}

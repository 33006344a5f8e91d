import { ofKind } from "../../functions/platform/kubernetes/resources.ts";
import { startFunction } from "../../tools/lab/function-process.ts";
import { buildRelease, RELEASES } from "./release-build.ts";
import type { Shop } from "./shop.ts";

const roles = ofKind<any>("rbac.authorization.k8s.io/v1", "Role");

/** Ahead of the tests, which run side by side and would each build it. */
export async function buildReleases() {
  for (const commit of Object.values(RELEASES)) await buildRelease(commit);
}

/** Starts an earlier release's server as the shop's function. */
export async function startRelease(shop: Shop, release: string) {
  if (release === "69d4908") {
    // That release's install has its own Role, with Events in this group.
    const address = roles(shop.namespace, "config-watcher");
    const { rules } = (await shop.admin.get(address))!;
    const events = { apiGroups: ["events.k8s.io"], resources: ["events"], verbs: ["create", "get", "patch"] };
    await shop.admin.patch(address, { rules: [...rules, events] });
  }
  shop.fn = await startFunction(shop.settings, [process.execPath, await buildRelease(RELEASES[release])]);
  shop.cleanups.push(shop.fn.kill);
}

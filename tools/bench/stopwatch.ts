import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../functions/platform/duration.ts";
import { follow } from "../../functions/platform/kubernetes/follow.ts";
import { pods } from "../../functions/platform/kubernetes/resources.ts";
import { isReady } from "../cluster/pod-status.ts";
import type { Tenant } from "../lab/tenant.ts";
import { until } from "../lab/until.ts";
import type { Rig } from "./rig.ts";

export const REPLICAS = 4;
/** For the controllers' last status writes, which would otherwise fall into the next sample. */
const QUIET = 100;

/** Milliseconds from the start of `act` until a watch shows the first sign. Resolves once the app is whole again. */
export type Stopwatch = (act: () => Promise<unknown>) => Promise<number>;

/** The function and its floor are timed by the same kind of watch, so neither is judged by its own word. */
export async function stopwatch(
  rig: Rig,
  tenant: Tenant,
  sign: "removed" | "created" = "removed",
): Promise<Stopwatch> {
  const signs = new EventEmitter();
  const follower = await follow(tenant.admin, pods(tenant.namespace), {
    onList: () => {},
    onEvent: ({ type, object }) =>
      (sign === "created" ? type === "ADDED" : object.metadata.deletionTimestamp) &&
      signs.emit("seen", performance.now()),
  });
  rig.own(follower);

  async function isWhole(): Promise<boolean> {
    const all = await tenant.admin.list(pods(tenant.namespace));
    return all.length === REPLICAS && all.every((pod) => isReady(pod) && !pod.metadata.deletionTimestamp);
  }

  return async (act) => {
    await sleep(QUIET);
    const seen = once(signs, "seen", { signal: AbortSignal.timeout(30 * SECOND) }).catch(() => {
      throw new Error(`No Pod was ${sign} within 30s.`);
    });
    const start = performance.now();
    const [[end]] = await Promise.all([seen, act()]);
    await until("the app to be whole again", isWhole);
    return end - start;
  };
}

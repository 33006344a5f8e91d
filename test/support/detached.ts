import { DETACHED_LABEL } from "../../functions/config-watcher/model.ts";
import { until } from "../../tools/lab/until.ts";
import type { Shop } from "./shop.ts";

/** The names of the Pods that are out of their ReplicaSet, and not terminating. */
export async function detachedIn(shop: Shop): Promise<string[]> {
  return (await shop.pods())
    .filter(({ metadata }) => metadata.labels?.[DETACHED_LABEL] !== undefined)
    .map(({ metadata }) => metadata.name);
}

/** Waits until the app has just these Pods, each Ready and in its ReplicaSet. */
export async function untilOnly(shop: Shop, messages: string[]): Promise<void> {
  const seen = async () =>
    JSON.stringify([(await shop.pods()).length, await detachedIn(shop), await shop.messages()]);
  const wanted = JSON.stringify([messages.length, [], messages]);
  await until(wanted, async () => (await seen()) === wanted).catch(async (error) => {
    const state = JSON.stringify([await shop.record(), await shop.statuses()]);
    throw new Error(`${error.message}\n${await seen()}\n${state}\n${shop.fn.output()}`);
  });
}

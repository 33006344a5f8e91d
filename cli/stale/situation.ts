import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import type { Address } from "../../functions/platform/kubernetes/resources.ts";
import { ifForbidden, mayI } from "../permissions.ts";
import { readEventLog } from "../status/event-log.ts";
import type { Situation } from "./remedy.ts";

/** What a remedy has to ask the cluster. Each question is asked once for a namespace, however many workloads have it. */
export function questionsTo(kubernetes: Kubernetes, everywhere: boolean): Pick<Situation, "may" | "stateOf"> {
  const answers = new Map<string, Promise<boolean>>();
  const review = (verb: string, address: Address<unknown>): Promise<boolean> =>
    once(answers, JSON.stringify([verb, address]), () => mayI(kubernetes, verb, address));

  // A live install tells of every annotated object before its last Event expires, and `view` may read those.
  const states = new Map<string, Promise<Map<string | undefined, string>>>();
  const readStates = async (namespace: string): Promise<Map<string | undefined, string>> => {
    const log = await readEventLog(kubernetes, namespace).catch(ifForbidden([]));
    return new Map(
      log
        .toReversed()
        .flatMap(({ regarding, status }) => (status ? [[regarding.uid, status.state] as const] : [])),
    );
  };

  return {
    may: async (verb, address) =>
      (everywhere && (await review(verb, { ...address, namespace: undefined }))) || review(verb, address),
    stateOf: async ({ namespace }, uid) =>
      (await once(states, namespace, () => readStates(namespace))).get(uid),
  };
}

function once<T>(known: Map<string, T>, key: string, find: () => T): T {
  const value = known.get(key) ?? find();
  known.set(key, value);
  return value;
}

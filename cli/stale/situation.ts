import type { V1SelfSubjectAccessReview } from "@kubernetes/client-node";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { failedWith } from "../../functions/platform/kubernetes/errors.ts";
import { type Address, ofKind } from "../../functions/platform/kubernetes/resources.ts";
import { attributesOf } from "../install/rights.ts";
import { readEventLog } from "../status/event-log.ts";
import type { Situation } from "./remedy.ts";

const reviews = ofKind<V1SelfSubjectAccessReview>("authorization.k8s.io/v1", "SelfSubjectAccessReview");

/** What a remedy has to ask the cluster. Each question is asked once for a namespace, however many workloads have it. */
export function questionsTo(kubernetes: Kubernetes, everywhere: boolean): Pick<Situation, "may" | "stateOf"> {
  const answers = new Map<string, Promise<boolean>>();
  const review = (verb: string, address: Address<unknown>): Promise<boolean> => {
    const resourceAttributes = attributesOf(verb, address);
    return once(answers, JSON.stringify(resourceAttributes), () =>
      kubernetes
        .create(reviews(), { spec: { resourceAttributes } })
        .then(({ status }) => status?.allowed === true, ifForbidden(false)),
    );
  };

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

function ifForbidden<T>(value: T): (error: unknown) => T {
  return (error) => {
    if (!failedWith(error, "forbidden")) throw error;
    return value;
  };
}

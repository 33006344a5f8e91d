/** On a Pod that config-watcher has taken out of its ReplicaSet, and will itself remove or put back. */
export const DETACHED_LABEL = "k8spatterns.io/detached";

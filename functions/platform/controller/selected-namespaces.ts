import { messageOf } from "../error-message.ts";
import type { Kubernetes } from "../kubernetes/client.ts";
import { failedWith } from "../kubernetes/errors.ts";
import { follow } from "../kubernetes/follow.ts";
import { namespaces } from "../kubernetes/namespaces.ts";
import { formatSelector } from "../kubernetes/selector.ts";
import type { Log } from "../log.ts";
import type { Scope } from "./scope.ts";

export interface Selection {
  /** Told when namespaces have come into scope. */
  onJoin?: () => void;
  stop(): Promise<void>;
}

/**
 * Keeps `scope.selected` current, if the scope has a selector. One watch serves every event, so none pays a
 * round trip for it. It throws if the first list fails: acting on a guess could restart the wrong namespace.
 */
export async function followSelected(
  kubernetes: Kubernetes,
  scope: Scope,
  log: Log,
): Promise<Selection | undefined> {
  if (!scope.selector) return undefined;
  const selected = (scope.selected = new Set<string>());
  const selection: Selection = { stop: () => follower.stop() };
  const follower = await follow(kubernetes, namespaces(), {
    labelSelector: formatSelector(scope.selector),
    metadataOnly: true,
    onList(items) {
      selected.clear();
      for (const { metadata } of items) selected.add(metadata.name);
      selection.onJoin?.();
    },
    // To a watch with a selector, a namespace that gains the labels is added, and one that loses them deleted.
    onEvent({ type, object }) {
      if (type === "DELETED") selected.delete(object.metadata.name);
      else selected.add(object.metadata.name);
      if (type === "ADDED") selection.onJoin?.();
    },
    onProblem: (problem) => log.warn(problem),
  }).catch((cause: unknown) => {
    const problem = failedWith(cause, "forbidden")
      ? "needs the right to list and watch namespaces. Add the namespace-selector component"
      : `cannot be applied: ${messageOf(cause)}`;
    throw new Error(`WATCH_NAMESPACE_SELECTOR ${problem}.`, { cause });
  });
  return selection;
}

/** The scope as it stands, for a command. Without the right to list namespaces, it is not narrowed. */
export async function withSelected(kubernetes: Kubernetes, scope: Scope): Promise<Scope> {
  if (!scope.selector) return scope;
  try {
    const labelSelector = formatSelector(scope.selector);
    const items = await kubernetes.list(namespaces(), { labelSelector, metadataOnly: true });
    return { ...scope, selected: new Set(items.map(({ metadata }) => metadata.name)) };
  } catch (error) {
    if (failedWith(error, "forbidden")) return scope;
    throw error;
  }
}

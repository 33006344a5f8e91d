/** The namespaces that a controller may touch. */
export interface Scope {
  everywhere: boolean;
  named: string[];
}

const SYSTEM_NAMESPACE = /^(kube|knative)-/;

/** An object of a cluster-scoped kind has no namespace, and is always covered. */
export function covers({ everywhere, named }: Scope, namespace: string | undefined): boolean {
  if (namespace === undefined) return true;
  return named.includes(namespace) || (everywhere && !SYSTEM_NAMESPACE.test(namespace));
}

import { matchesGlob } from "../../platform/glob.ts";
import { isNamespaceName } from "../../platform/kubernetes/object-names.ts";
import type { Rules } from "../model.ts";
import { fillTemplate } from "./hosts.ts";

/**
 * The namespaces that have a better right to a host than this one, because the template gives it to a Service of
 * theirs. The best comes first. Where a template allows two, the longer name wins: `a-b-c` is Service `a` of `b-c`
 * before it is Service `a-b` of `c`.
 */
export function possibleOwners(host: string, namespace: string, { domains, hostTemplate }: Rules): string[] {
  const [Domain] = domains;
  if (Domain === undefined) return [];
  // A space marks the namespace's place, since no host has one.
  const pattern = fillTemplate(hostTemplate, { Service: "?*", Namespace: " ", Domain });
  const [before = "", ...rest] = pattern.toLowerCase().replace(/\.$/, "").split(" ");
  if (rest.length === 0) return [];

  const cuts = Array.from({ length: host.length + 1 }, (_, index) => index);
  const names = cuts
    .filter((start) => matchesGlob(before, host.slice(0, start)))
    .flatMap((start) =>
      cuts.flatMap((end) => {
        const name = host.slice(start, end);
        return isNamespaceName(name) && matchesGlob(rest.join(name), host.slice(end)) ? name : [];
      }),
    );
  const ranked = [...new Set(names)].sort((a, b) => b.length - a.length);
  return ranked.includes(namespace) ? ranked.slice(0, ranked.indexOf(namespace)) : ranked;
}

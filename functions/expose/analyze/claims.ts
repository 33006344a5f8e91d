import { type Claim, isSameObject, type Match, type Named } from "../model.ts";

// Who may use a host. All the claims on one host are one list, in the order of their arrival.

/** Together they keep a list of the longest paths and names inside a Lease's 256 KiB. */
export const MAX_HELD = 100;
export const MAX_WAITING = 20;

type Use = Match & { namespace: string };

/** Names the list that a claim belongs to. Each path without a host has a list of its own. */
export function subjectOf({ host, path }: Match): string {
  return host ?? prefixOf(path);
}

export function isSameMatch(a: Match, b: Match): boolean {
  return a.host === b.host && prefixOf(a.path) === prefixOf(b.path);
}

/** A host belongs to one namespace, or another could take over `/login` under it. There, each path has one Service. */
export function collides(a: Use, b: Use): boolean {
  return isSameMatch(a, b) || (a.host !== undefined && a.host === b.host && a.namespace !== b.namespace);
}

export function isClaimOf(claim: Claim, wanted: Named & Match): boolean {
  return isSameObject(claim, wanted) && isSameMatch(claim, wanted);
}

/** Adds a claim at the end, unless it is there already or the line is full. */
export function join(claims: Claim[], { namespace, name, host, path }: Named & Match): Claim[] {
  const claim = { namespace, name, host, path, held: false };
  if (claims.some((each) => isClaimOf(each, claim))) return grant(claims);
  const joined = grant([...claims, claim]);
  const isTooLong = !joined.at(-1)?.held && joined.filter(({ held }) => !held).length > MAX_WAITING;
  return isTooLong ? joined.slice(0, -1) : joined;
}

/** Grants, oldest first, each waiting claim that collides with none that is held. */
export function grant(claims: Claim[]): Claim[] {
  const holders = claims.filter(({ held }) => held);
  return claims.map((claim) => {
    if (claim.held || holders.length >= MAX_HELD || holders.some((holder) => collides(holder, claim)))
      return claim;
    holders.push(claim);
    return { ...claim, held: true };
  });
}

/** `/api/` and `/api` match the same requests. */
function prefixOf(path: string): string {
  return path.replace(/(?<=.)\/$/, "");
}

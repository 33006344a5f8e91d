import * as v from "valibot";
import { parseJson } from "../json.ts";

/** More than this wait without a place in the line, which keeps the Lease small. As many again are for each namespace's first. */
const MAX_WAITERS = 200;

const times = v.record(v.string(), v.number());
const semaphore = v.looseObject({
  version: v.literal(1),
  /** Each slot, with the users that share it and when they took it. */
  slots: v.record(v.string(), times),
  /** The users that want another slot, and since when. */
  waiters: times,
});

/** A counting semaphore as plain data, to be kept in a Lease and changed by compare-and-swap. Its users are objects' keys. */
export type Semaphore = v.InferOutput<typeof semaphore>;

/** One that cannot be read starts empty. Its users put their slots back as they are reconciled. */
export function parseSemaphore(text: string | undefined): Semaphore {
  const document = text === undefined ? undefined : parseJson(text);
  return v.is(semaphore, document) ? document : { version: 1, slots: {}, waiters: {} };
}

export function isTaken({ slots }: Semaphore, slot: string): boolean {
  return Object.hasOwn(slots, slot);
}

/** When the user took each of its slots. */
export function slotsOf({ slots }: Semaphore, user: string): Map<string, number> {
  return new Map(
    Object.entries(slots).flatMap(([slot, users]) =>
      users[user] === undefined ? [] : [[slot, users[user]]],
    ),
  );
}

export function usersOf({ slots, waiters }: Semaphore): string[] {
  return [...new Set([...Object.values(slots).flatMap(Object.keys), ...Object.keys(waiters)])];
}

/** How many more slots this user may take. One is kept for each user that has waited longer. */
export function freeFor(state: Semaphore, user: string, limit: number): number {
  const line = lineOf(state);
  const ahead = line.includes(user) ? line.indexOf(user) : line.length;
  return limit - Object.keys(state.slots).length - ahead;
}

/** The waiters for whom a slot is free. */
export function nextInLine(state: Semaphore, limit: number): string[] {
  return lineOf(state).slice(0, Math.max(0, limit - Object.keys(state.slots).length));
}

/** Replaces all that the user holds. When it takes or frees a slot, its whole namespace goes to the back of the line. */
export function withSlots(
  state: Semaphore,
  user: string,
  held: string[],
  waits: boolean,
  now: number,
): Semaphore {
  const before = slotsOf(state, user);
  const slots = Object.fromEntries(
    [...new Set([...Object.keys(state.slots), ...held])].flatMap((slot) => {
      const { [user]: _own, ...others } = state.slots[slot] ?? {};
      const users = held.includes(slot) ? { ...others, [user]: before.get(slot) ?? now } : others;
      return Object.keys(users).length > 0 ? [[slot, users]] : [];
    }),
  );
  const { [user]: since = now, ...waiters } = state.waiters;
  const neighbours = lineOf({ ...state, waiters }).filter(
    (other) => namespaceOf(other) === namespaceOf(user),
  );
  const hasHadTurn = held.length !== before.size || held.some((slot) => !before.has(slot));
  if (hasHadTurn) for (const [place, other] of neighbours.entries()) waiters[other] = now + place;
  if (waits && Object.keys(waiters).length < MAX_WAITERS * (neighbours.length > 0 ? 1 : 2))
    waiters[user] = hasHadTurn ? now + neighbours.length : since;
  return { ...state, slots, waiters };
}

/** Each namespace's longest waiter, then each one's second, and so on. */
function lineOf({ waiters }: Semaphore): string[] {
  const counts = new Map<string | undefined, number>();
  return Object.entries(waiters)
    .sort(([a, aSince], [b, bSince]) => aSince - bSince || (a < b ? -1 : 1))
    .map(([user]) => {
      const round = counts.get(namespaceOf(user)) ?? 0;
      counts.set(namespaceOf(user), round + 1);
      return { user, round };
    })
    .sort((a, b) => a.round - b.round)
    .map(({ user }) => user);
}

function namespaceOf(user: string): string | undefined {
  return user.split("/")[1];
}

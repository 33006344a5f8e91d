import { type Clock, systemClock } from "../platform/clock.ts";
import type { Lock } from "../platform/controller/lock.ts";
import { Kubernetes } from "../platform/kubernetes/client.ts";
import { type CallApp, callApp as callRealApp } from "./act/call-app.ts";
import type { Settings } from "./settings.ts";
import { StateStore } from "./state/store.ts";

/** What observing and acting need. The command line has one too. */
export interface Context {
  kubernetes: Kubernetes;
  state: StateStore;
  settings: Settings;
  clock: Clock;
  callApp: CallApp;
}

export function contextOf(
  kubernetes: Kubernetes,
  settings: Settings,
  {
    clock = systemClock,
    lock,
    callApp = callRealApp,
  }: { clock?: Clock; lock?: Lock; callApp?: CallApp | undefined } = {},
): Context {
  const state = new StateStore(kubernetes, settings.stateNamespace, {
    locking: lock && { lock, clock },
    owner: settings.stateOwner,
  });
  return { kubernetes, state, settings, clock, callApp };
}

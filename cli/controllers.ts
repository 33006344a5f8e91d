import { CONFIG_WATCHER, CONTROLLER } from "../functions/config-watcher/api.ts";
import { EXPOSE } from "../functions/expose/api.ts";
import { NODE_REBOOT } from "../functions/node-reboot/api.ts";

/** The controllers that an install has only if it asks for them, each with a flag and a folder of its name. */
export const ADD_ONS = ["expose", "node-reboot"] as const;
export type AddOn = (typeof ADD_ONS)[number];

export const CONTROLLERS = ["config-watcher", ...ADD_ONS] as const;
export type ControllerName = (typeof CONTROLLERS)[number];

export const DEFINITIONS = {
  "config-watcher": CONFIG_WATCHER,
  expose: EXPOSE,
  "node-reboot": NODE_REBOOT,
} satisfies Record<ControllerName, unknown>;

export function isAddOn(name: string): name is AddOn {
  return ADD_ONS.some((each) => each === name);
}

/** The name of its Service or Deployment and of its account, and the label of all that it has. */
export function objectNameOf(controller: ControllerName): string {
  return isAddOn(controller) ? `${CONTROLLER}-${controller}` : CONTROLLER;
}

/** Whose object this is. */
export function controllerOf({
  metadata,
}: {
  metadata: { labels?: Record<string, string> };
}): ControllerName {
  const label = metadata.labels?.["app.kubernetes.io/name"];
  return ADD_ONS.find((each) => objectNameOf(each) === label) ?? "config-watcher";
}

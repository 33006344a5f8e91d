import type { AddOn } from "../controllers.ts";
import type { Runner } from "../install/runner.ts";
import type { Installation } from "../installation.ts";

export type Finding =
  { result: "ok"; message: string } | { result: "warning" | "failed"; message: string; fix: string };

export type Check = () => Finding[] | Promise<Finding[]>;

/** expose or node-reboot, as it is installed. */
export interface AddOnInstall extends Pick<Installation, "kubernetes" | "home" | "environment"> {
  addOn: AddOn;
  service: Runner;
}

export const ok = (message: string): Finding => ({ result: "ok", message });
export const failed = (message: string, fix: string): Finding => ({ result: "failed", message, fix });
export const warning = (message: string, fix: string): Finding => ({ result: "warning", message, fix });

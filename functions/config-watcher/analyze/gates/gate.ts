import type { Rules } from "../../model.ts";
import type { Install } from "../../state/install-record.ts";
import type { Restart } from "../../state/object-record.ts";
import type { Policy } from "../annotations.ts";
import type { Reason } from "../events.ts";
import type { Group } from "../targets/groups.ts";

/** What a gate may know beyond the workload itself. */
export interface Facts {
  restart: Restart;
  /** The object's own. */
  policy: Policy;
  install: Install;
  rules: Rules;
}

export interface Wait {
  wait: Reason;
  message: string;
  /** When the gate opens, if time alone opens it. */
  until?: number;
}

/** One reason to hold a workload back. A new one is a file like its neighbours, and a row in `gates.ts`. */
export type Gate = (group: Group, facts: Facts, now: number) => Wait | undefined;

import type { Event } from "../../platform/controller/controller.ts";

/** The reasons are public: rename none. */
export const REASONS = {
  RebootRequired: "Normal",
  RebootWaiting: "Normal",
  DrainStarted: "Normal",
  DrainWaiting: "Normal",
  RebootApproved: "Normal",
  RebootCompleted: "Normal",
  RebootPostponed: "Normal",
  RebootCancelled: "Normal",
  NodeDeleted: "Normal",
  DryRun: "Normal",
  InvalidRequest: "Warning",
  RebootBlocked: "Warning",
  DrainBlocked: "Warning",
  DrainTimedOut: "Warning",
  RebootTimedOut: "Warning",
  RecordLost: "Warning",
  RecordUnreadable: "Warning",
} as const;

export function event(reason: keyof typeof REASONS, message: string): Event {
  return { type: REASONS[reason], reason, message };
}

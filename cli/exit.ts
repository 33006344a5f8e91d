import { messageOf } from "../functions/platform/error-message.ts";
import { ApiError } from "../functions/platform/kubernetes/errors.ts";

/** Pipelines depend on these. `attention` means that the command worked, and found something wrong. */
export const EXIT = { ok: 0, error: 1, usage: 2, attention: 3, timeout: 4 } as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** The command line is wrong, whatever the cluster holds. */
export class UsageError extends Error {}

/** The cause, and for a failed API call the remedy, which only here is known to be the user's. */
export function explain(error: unknown): string {
  if (!(error instanceof ApiError)) return messageOf(error);
  if (error.failure === "forbidden") {
    const where = error.namespace ? `in namespace ${error.namespace}` : "across the cluster";
    return `You may not ${error.verb} ${error.resource} ${where}. Ask for that permission, or choose another --context.`;
  }
  if (error.status === 0) return `${error.message}. Check that the cluster is up, and --context.`;
  return error.status === 401 ? `${error.message}. Log in to the cluster again.` : error.message;
}

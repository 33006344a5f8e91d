import type { Defer } from "./stage.ts";

export interface DemoOptions {
  /** Leave everything running until Ctrl-C. */
  keep?: boolean;
  /** A kubeconfig context to play in, in place of a local control plane. */
  context?: string;
  defer: Defer;
  /**
   * From this call on, Ctrl-C aborts the signal and does not end the process. Call it once the cluster is up:
   * Ctrl-C must be able to end a download, and a local cluster clears itself away.
   */
  catchInterrupt: () => AbortSignal;
}

/** What `npm run demo -- NAME` runs. */
export type Demo = (options: DemoOptions) => Promise<void>;

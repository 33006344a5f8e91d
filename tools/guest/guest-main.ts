import { setTimeout as sleep } from "node:timers/promises";
import { DAY, formatDuration } from "../../functions/platform/duration.ts";
import { messageOf } from "../../functions/platform/error-message.ts";
import { startControlPlane } from "../cluster/control-plane.ts";
import type { Disk } from "./disk.ts";
import { bootMachine } from "./machine.ts";
import { createNetwork, HOST_ADDRESS } from "./network.ts";
import { joinCluster } from "./node.ts";
import { offerRemote } from "./remote.ts";
import { runSuite, type SuiteOptions } from "./suite.ts";
import { TARGET_VARIABLE, writeTarget } from "./target.ts";

// The first program of the run's namespaces: the control plane, the guest, and then the suite.

export interface GuestInput extends SuiteOptions {
  disk: Disk;
  /** Runs no test, and leaves the cluster up. */
  keep?: boolean | undefined;
  /** The process that waits for this one, as the host numbers it. */
  parent: number;
}

async function runOnGuest({ disk, keep, parent, ...options }: GuestInput): Promise<number> {
  const startedAt = Date.now();
  console.error("Starting the control plane, and booting the guest.");
  await createNetwork();
  const controlPlane = await startControlPlane(process.env, {
    scheduler: true,
    addressForNodes: HOST_ADDRESS,
  });
  const { access } = controlPlane;
  const machine = await bootMachine(disk, access.directory);
  try {
    const versions = await joinCluster(access, disk);
    console.error(`The Node is Ready after ${formatDuration(Date.now() - startedAt)}: ${versions}.`);
    const guest = {
      busybox: disk.busybox,
      restartApiServer: await offerRemote(() => controlPlane.restartApiServer()),
    };
    const target = { access, guest, run: "guest" };
    if (!keep) return await runSuite(target, options);

    console.error("It stays up until Ctrl-C. To reach it from another terminal:");
    console.error(`  nsenter --net --target "$(pgrep --parent ${parent} unshare)"`);
    console.error(`  export KUBECONFIG=${access.kubeconfig}`);
    console.error(`  export ${TARGET_VARIABLE}=${writeTarget(target)}`);
    console.error("  npx vitest run --project node --project guest");
    return await sleep(DAY, 0);
  } finally {
    await machine.stop();
    await controlPlane.stop();
  }
}

const code = await runOnGuest(JSON.parse(process.argv[2] ?? "") as GuestInput).catch((error: unknown) => {
  console.error(messageOf(error));
  return 1;
});
// After a failure a server may still be running, and would keep this process alive.
process.exit(code);

import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DAY, formatDuration } from "../../functions/platform/duration.ts";
import { messageOf } from "../../functions/platform/error-message.ts";
import { count } from "../../functions/platform/phrases.ts";
import { startControlPlane } from "../cluster/control-plane.ts";
import type { Disk } from "./disk.ts";
import { bootMachine } from "./machine.ts";
import { BOTH_GUESTS, createNetwork, FIRST_GUEST, HOST_ADDRESS } from "./network.ts";
import { joinCluster } from "./node.ts";
import { offerRemote } from "./remote.ts";
import { runSuite, selection, type SuiteOptions } from "./suite.ts";
import { TARGET_VARIABLE, writeTarget } from "./target.ts";

// The first program of the run's namespaces: the control plane, the guest, and then the suite.

export interface GuestOptions extends SuiteOptions {
  /** Runs no test, and leaves the cluster up. */
  keep?: boolean | undefined;
}

export interface GuestInput extends GuestOptions {
  disk: Disk;
  /** As in `Guest`. */
  findProgram: string;
  /** The process that waits for this one, as the host numbers it. */
  parent: number;
}

async function runOnGuest({ disk, findProgram, keep, parent, ...options }: GuestInput): Promise<number> {
  const startedAt = Date.now();
  const reboots = options.reboot === true;
  const machines = reboots ? BOTH_GUESTS : [FIRST_GUEST];
  console.error(`Starting the control plane, and booting ${count(machines.length, "guest")}.`);
  await createNetwork(machines);
  const controlPlane = await startControlPlane(process.env, {
    scheduler: true,
    addressForNodes: HOST_ADDRESS,
    // It is what notices that a Node has gone down.
    controllers: reboots ? ["nodelifecycle"] : [],
  });
  const { access } = controlPlane;
  const { directory } = access;
  const emulators = await Promise.all(
    machines.map((each) => bootMachine(each, { disk, directory, reboots })),
  );
  try {
    await Promise.all(
      machines.map(async (machine) => {
        const versions = await joinCluster(machine, access, disk);
        console.error(
          `${machine.name} is Ready after ${formatDuration(Date.now() - startedAt)}: ${versions}.`,
        );
      }),
    );
    const guest = {
      machines,
      busybox: disk.busybox,
      findProgram,
      restartApiServer: await offerRemote(path.join(directory, "restart.sock"), (downtime) =>
        controlPlane.restartApiServer(Number(downtime)),
      ),
    };
    const target = { access, guest, run: "guest" };
    if (!keep) return await runSuite(target, options);

    console.error("It stays up until Ctrl-C. To reach it from another terminal:");
    console.error(`  nsenter --net --target "$(pgrep --parent ${parent} unshare)"`);
    console.error(`  export KUBECONFIG=${access.kubeconfig}`);
    console.error(`  export ${TARGET_VARIABLE}=${writeTarget(target)}`);
    console.error(`  npx vitest run ${selection(target, options).join(" ")}`);
    return await sleep(DAY, 0);
  } finally {
    await Promise.all(emulators.map((each) => each.stop()));
    await controlPlane.stop();
  }
}

const code = await runOnGuest(JSON.parse(process.argv[2] ?? "") as GuestInput).catch((error: unknown) => {
  console.error(messageOf(error));
  return 1;
});
// After a failure a server may still be running, and would keep this process alive.
process.exit(code);

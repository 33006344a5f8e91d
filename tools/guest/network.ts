import { run } from "./run.ts";

/** A guest's place on the network. Each has a link of its own to the host. */
export interface Machine {
  /** Also its Node's name, and its tap device's. */
  name: string;
  address: string;
  gateway: string;
  podRange: string;
}

function machineAt(index: number): Machine {
  return {
    name: `guest-${index + 1}`,
    address: `10.200.${index}.2`,
    gateway: `10.200.${index}.1`,
    podRange: `10.244.${index}.0/24`,
  };
}

export const FIRST_GUEST: Machine = machineAt(0);
export const BOTH_GUESTS: Machine[] = [FIRST_GUEST, machineAt(1)];
export const HOST_ADDRESS: string = FIRST_GUEST.gateway;

/** Joins this network namespace to the guests and their Pods. Nothing leads out of it. */
export async function createNetwork(machines: Machine[]): Promise<void> {
  const ip = (line: string): Promise<string> => run("ip", ...line.split(" "));
  // A new namespace has no link that is up, not even loopback.
  if ((await ip("-oneline link show up")).trim() !== "")
    throw new Error("This is not a new network namespace. Start the guest with npm run test:node.");
  await ip("link set lo up");
  for (const { name, address, gateway, podRange } of machines) {
    await ip(`tuntap add ${name} mode tap`);
    await ip(`address add ${gateway}/24 dev ${name}`);
    await ip(`link set ${name} up`);
    await ip(`route add ${podRange} via ${address}`);
  }
}

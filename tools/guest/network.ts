import { run } from "./run.ts";

export const HOST_ADDRESS = "10.200.0.1";
export const GUEST_ADDRESS = "10.200.0.2";
export const POD_RANGE = "10.244.0.0/24";
export const TAP = "guest0";

/** Joins this network namespace to the guest and its Pods. Nothing leads out of it. */
export async function createNetwork(): Promise<void> {
  const ip = (line: string): Promise<string> => run("ip", ...line.split(" "));
  // A new namespace has no link that is up, not even loopback.
  if ((await ip("-oneline link show up")).trim() !== "")
    throw new Error("This is not a new network namespace. Start the guest with npm run test:node.");
  await ip("link set lo up");
  await ip(`tuntap add ${TAP} mode tap`);
  await ip(`address add ${HOST_ADDRESS}/24 dev ${TAP}`);
  await ip(`link set ${TAP} up`);
  await ip(`route add ${POD_RANGE} via ${GUEST_ADDRESS}`);
}

import path from "node:path";
import { MINUTE } from "../../functions/platform/duration.ts";
import { type Daemon, startDaemon } from "../cluster/daemon.ts";
import type { Disk } from "./disk.ts";
import { GUEST_ADDRESS, HOST_ADDRESS, TAP } from "./network.ts";
import { inGuest, SHELL_PORT } from "./shell.ts";

export const GUEST_NAME = "guest";

const KERNEL_WORDS = [
  // NVMe and ext4 are built into Debian's cloud kernel, so it needs no initramfs.
  "root=/dev/nvme0n1 rootwait rw init=/usr/local/bin/init console=ttyS0 quiet panic=-1",
  // QEMU can reuse the code that it has translated only if a program is at the same address each time.
  "norandmaps highres=off mitigations=off",
  // On a busy host the timer ticks late, which the kernel would take for broken hardware.
  "no_timer_check",
  `guest_name=${GUEST_NAME} guest_address=${GUEST_ADDRESS}/24 guest_gateway=${HOST_ADDRESS} guest_port=${SHELL_PORT}`,
];

/**
 * The guest is what every test waits for, so it goes first. A daemon has a session of its own, and where Linux shares
 * the CPU out by session, only the session's niceness counts.
 */
const START_QEMU = 'echo -5 >/proc/self/autogroup; exec nice -n -5 qemu-system-x86_64 "$@"';

/** Boots the disk under software emulation, and resolves when the guest's shell answers. The disk stays as it is. */
export async function bootMachine(disk: Disk, directory: string): Promise<Daemon> {
  // One emulated CPU needs no locks between threads, and starts a Pod sooner than two do.
  const flags = [
    ["-accel", "tcg,thread=single", "-cpu", "qemu64", "-smp", "1", "-m", "2048"],
    ["-nodefaults", "-no-reboot", "-display", "none", "-serial", "stdio"],
    ["-kernel", disk.kernel, "-append", KERNEL_WORDS.join(" ")],
    ["-drive", `file=${disk.image.replaceAll(",", ",,")},format=raw,if=none,id=root,snapshot=on`],
    ["-device", "nvme,drive=root,serial=root"],
    ["-netdev", `tap,id=net,ifname=${TAP},script=no,downscript=no`],
    ["-device", "virtio-net-pci,netdev=net,romfile="],
  ].flat();
  const qemu = startDaemon("sh", ["-c", START_QEMU, "sh", ...flags], {
    name: "QEMU",
    logFile: path.join(directory, "console.log"),
    env: { ...process.env, TMPDIR: directory },
  });
  await qemu.waitUntil(async () => (await inGuest("true")) === "", 10 * MINUTE);
  return qemu;
}

import path from "node:path";
import { MINUTE } from "../../functions/platform/duration.ts";
import { type Daemon, startDaemon } from "../cluster/daemon.ts";
import type { Disk } from "./disk.ts";
import type { Machine } from "./network.ts";
import { inGuest, SHELL_PORT } from "./shell.ts";

export interface BootOptions {
  disk: Disk;
  /** Takes its console's log and its writes. */
  directory: string;
  /** Whether it runs systemd, and starts again after a reboot. Otherwise a reboot or a panic ends QEMU. */
  reboots: boolean;
}

const KERNEL_WORDS = [
  // NVMe and ext4 are built into Debian's cloud kernel, so it needs no initramfs.
  "root=/dev/nvme0n1 rootwait rw init=/usr/local/bin/init console=ttyS0 quiet panic=-1",
  // QEMU can reuse the code that it has translated only if a program is at the same address each time.
  "norandmaps highres=off mitigations=off",
  // On a busy host the timer ticks late, which the kernel would take for broken hardware.
  "no_timer_check",
];

/**
 * The guest is what every test waits for, so it goes first. A daemon has a session of its own, and where Linux shares
 * the CPU out by session, only the session's niceness counts.
 */
const START_QEMU = 'echo -5 >/proc/self/autogroup; exec nice -n -5 qemu-system-x86_64 "$@"';

/** Boots the disk under software emulation, and resolves when the guest's shell answers. The disk stays as it is. */
export async function bootMachine(
  machine: Machine,
  { disk, directory, reboots }: BootOptions,
): Promise<Daemon> {
  const { name, address, gateway } = machine;
  const forInit = { name, address: `${address}/24`, gateway, port: SHELL_PORT, reboots };
  const words = [...KERNEL_WORDS, ...Object.entries(forInit).map(([key, value]) => `guest_${key}=${value}`)];
  // systemd would take the name in /etc/hostname, which mmdebstrap has copied from the host.
  words.push(`systemd.hostname=${name}`);
  // One emulated CPU needs no locks between threads, and starts a Pod sooner than two do.
  const flags = [
    ["-accel", "tcg,thread=single", "-cpu", "qemu64", "-smp", "1", "-m", "2048"],
    ["-nodefaults", "-display", "none", "-serial", "stdio"],
    reboots ? [] : ["-no-reboot"],
    ["-kernel", disk.kernel, "-append", words.join(" ")],
    ["-drive", `file=${disk.image.replaceAll(",", ",,")},format=raw,if=none,id=root,snapshot=on`],
    ["-device", "nvme,drive=root,serial=root"],
    ["-netdev", `tap,id=net,ifname=${name},script=no,downscript=no`],
    ["-device", "virtio-net-pci,netdev=net,romfile="],
  ].flat();
  const qemu = startDaemon("sh", ["-c", START_QEMU, "sh", ...flags], {
    name: "QEMU",
    logFile: path.join(directory, `${name}.log`),
    env: { ...process.env, TMPDIR: directory },
  });
  await qemu.waitUntil(async () => (await inGuest("true", { machine })) === "", 10 * MINUTE);
  return qemu;
}

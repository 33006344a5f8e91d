import type { Server } from "node:http";
import type { AddressInfo } from "node:net";

/** Listens on loopback, and prints the port as the function's first log line does. */
export function listenAndAnnounce(server: Server): void {
  // Like the function, exit after loading, which fills the compile cache.
  if (process.argv.includes("--warm")) return;
  server.keepAliveTimeout = 120_000;
  server.listen(0, "127.0.0.1", () => {
    process.stdout.write(`{"port":${(server.address() as AddressInfo).port}}\n`);
  });
}

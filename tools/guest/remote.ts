import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf } from "../../functions/platform/error-message.ts";

/** Lets a test, which runs in another process, have this done. Resolves to the URL for `callRemote`. */
export async function offerRemote(action: () => Promise<void>): Promise<string> {
  const server = createServer((_request, response) => {
    action().then(
      () => response.end(),
      (error: unknown) => response.writeHead(500).end(messageOf(error)),
    );
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export async function callRemote(url: string): Promise<void> {
  const response = await fetch(url, { method: "POST" });
  if (!response.ok) throw new Error(await response.text());
}

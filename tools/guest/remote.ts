import { once } from "node:events";
import { createServer, type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import { messageOf } from "../../functions/platform/error-message.ts";

/**
 * Lets a test, which runs in another process, have this done. Resolves to `socketPath`, for `callRemote`. A socket
 * in a folder can be reached from another network namespace, which a port cannot.
 */
export async function offerRemote(
  socketPath: string,
  action: (argument: string) => Promise<string | void>,
): Promise<string> {
  const server = createServer((incoming, response) => {
    text(incoming)
      .then(action)
      .then(
        (answer) => response.end(answer ?? ""),
        (error: unknown) => response.writeHead(500).end(messageOf(error)),
      );
  });
  await once(server.listen(socketPath).unref(), "listening");
  return socketPath;
}

export async function callRemote(socketPath: string, argument = ""): Promise<string> {
  const call = request({ socketPath, method: "POST", agent: false }).end(argument);
  const [response] = (await once(call, "response")) as [IncomingMessage];
  const answer = await text(response);
  if (response.statusCode !== 200) throw new Error(answer);
  return answer;
}

import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { GUEST_ADDRESS } from "./network.ts";

export const SHELL_PORT = 2222;

/** Runs one line in the guest's shell, and resolves to what it printed. */
export async function inGuest(line: string, input: string | Buffer = ""): Promise<string> {
  const socket = connect({ host: GUEST_ADDRESS, port: SHELL_PORT });
  socket.write(`${line}\n`);
  socket.end(input);
  const answer = await text(socket);
  const [, output = answer, code] = /^(.*)\nexit (\d+)\n$/s.exec(answer) ?? [];
  if (code !== "0") throw new Error(`In the guest, ${line} exited with ${code ?? "no code"}: ${output}`);
  return output;
}

export async function writeInGuest(file: string, content: string | Buffer): Promise<void> {
  await inGuest(`mkdir -p "$(dirname ${file})" && cat >${file}`, content);
}

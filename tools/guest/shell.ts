import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { FIRST_GUEST, type Machine } from "./network.ts";

export const SHELL_PORT = 2222;

/** Runs one line in the guest's shell, and resolves to what it printed. */
export async function inGuest(
  line: string,
  { machine = FIRST_GUEST, input = "" }: { machine?: Machine; input?: string | Buffer } = {},
): Promise<string> {
  const socket = connect({ host: machine.address, port: SHELL_PORT });
  socket.write(`${line}\n`);
  socket.end(input);
  const answer = await text(socket);
  const [, output = answer, code] = /^(.*)\nexit (\d+)\n$/s.exec(answer) ?? [];
  if (code !== "0")
    throw new Error(`In ${machine.name}, ${line} exited with ${code ?? "no code"}: ${output}`);
  return output;
}

export async function writeInGuest(machine: Machine, file: string, content: string | Buffer): Promise<void> {
  await inGuest(`mkdir -p "$(dirname ${file})" && cat >${file}`, { machine, input: content });
}

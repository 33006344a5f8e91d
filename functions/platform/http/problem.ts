import { type ServerResponse, STATUS_CODES } from "node:http";
import { printable, truncate } from "../printable.ts";

/** A request that is refused. Its message goes to the caller, so it must hold nothing from the request's body. */
export class HttpProblem extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** At most 512 bytes: a Broker's dead-letter path can crash on a long error body. */
export function sendProblem(response: ServerResponse, status: number, detail: string): void {
  const plain = printable(detail).replace(/["\\]/g, "'");
  const body = JSON.stringify({ title: STATUS_CODES[status], status, detail: truncate(plain, 400) });
  response.writeHead(status, { "content-type": "application/problem+json" }).end(body);
}

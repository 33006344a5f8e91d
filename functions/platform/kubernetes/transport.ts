import http, { type IncomingMessage } from "node:http";
import https, { type RequestOptions } from "node:https";
import { SECOND } from "../duration.ts";
import type { Connection } from "./kubeconfig.ts";

export interface Request {
  method: string;
  path: string;
  headers: Record<string, string>;
  body?: string | undefined;
  signal: AbortSignal;
}

/** HTTP to one API server, over connections that are kept and shared. */
export class Transport {
  readonly #connection: Connection;
  #shared: { agent: http.Agent; certificate: string } | undefined;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Resolves once the response's headers have come. */
  async send({ method, path, headers, body, signal }: Request): Promise<IncomingMessage> {
    const { server, config } = this.#connection;
    // Asked each time, because tokens rotate and credential plugins renew them.
    const credentials: RequestOptions = { headers: { ...headers, "user-agent": "config-watcher" } };
    await config.applyToHTTPSOptions(credentials);
    const options: RequestOptions = {
      method,
      path: server.pathname.replace(/\/$/, "") + path,
      headers: credentials.headers,
      auth: credentials.auth,
      agent: this.#agentFor(credentials),
      signal,
    };
    return new Promise((resolve, reject) => {
      (server.protocol === "https:" ? https : http)
        .request(server, options, resolve)
        .on("error", reject)
        .end(body);
    });
  }

  /** client-node makes a new agent, and so a new TLS connection, for each call. Keep one for each certificate. */
  #agentFor({ agent, cert }: RequestOptions): http.Agent {
    const certificate = String(cert ?? "");
    if (this.#shared?.certificate !== certificate) {
      if (!(agent instanceof http.Agent)) throw new Error("client-node supplied no HTTP agent.");
      // Agents read both when a socket falls idle. Load balancers drop idle connections silently, so let go first.
      Object.assign(agent, { keepAlive: true });
      Object.assign(Reflect.get(agent, "options"), { keepAlive: true, timeout: 30 * SECOND });
      this.#shared = { agent, certificate };
    }
    return this.#shared.agent;
  }
}

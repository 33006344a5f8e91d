import http, { type RequestOptions } from "node:http";
import https from "node:https";

export interface Post {
  headers: Record<string, string>;
  body: string | Buffer;
}

/** Resolves to the status. Not `fetch`, which gives up after five minutes and takes several times as long for each request. */
export function postTo(
  url: URL,
  { headers, body }: Post,
  options: Pick<RequestOptions, "agent" | "method" | "signal"> = {},
): Promise<number> {
  return new Promise((resolve, reject) => {
    (url.protocol === "https:" ? https : http)
      .request(url, { method: "POST", headers, ...options }, (response) => {
        response
          .on("error", reject)
          .on("end", () => resolve(response.statusCode ?? 0))
          .resume();
      })
      .on("error", reject)
      .end(body);
  });
}

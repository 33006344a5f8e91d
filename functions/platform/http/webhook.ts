import { urlToHttpOptions } from "node:url";
import ky, { HTTPError } from "ky";
import pThrottle from "p-throttle";
import { MINUTE, SECOND } from "../duration.ts";

/** Slack and Google Chat take one message a second. The rest allows for an uneven network. */
const PACE = 1100;

/**
 * Posts JSON at a chat's pace, and tries again as `Retry-After` says, or else for about two minutes. A post that
 * gets no answer in time may have arrived, and is not repeated. The URL is a credential, so no error quotes it.
 */
export function webhookAt(url: URL): (json: object) => Promise<void> {
  // `fetch` refuses a URL with a password.
  const { auth } = urlToHttpOptions(url);
  const address = Object.assign(new URL(url), { username: "", password: "" });
  const client = ky.create({
    headers: { authorization: auth ? `Basic ${Buffer.from(auth).toString("base64")}` : undefined },
    // Following one would turn the post into a GET.
    redirect: "manual",
    timeout: 5 * SECOND,
    retry: { methods: ["post"], limit: 10, backoffLimit: 30 * SECOND, maxRetryAfter: 10 * MINUTE },
    hooks: { beforeRequest: [pThrottle({ limit: 1, interval: PACE, strict: true })(() => undefined)] },
  });
  return (json) =>
    client.post(address, { json }).then(
      (response) => response.body?.cancel(),
      (error: Error & { cause?: { code?: string } }) =>
        Promise.reject(
          new Error(
            error instanceof HTTPError
              ? `it answered ${error.response.status}`
              : `no answer came (${error.cause?.code ?? error.name})`,
          ),
        ),
    );
}

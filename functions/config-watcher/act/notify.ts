import { Background } from "../../platform/controller/background.ts";
import { SECOND } from "../../platform/duration.ts";
import { postTo } from "../../platform/http/post.ts";
import { describe, keyOf } from "../../platform/kubernetes/resources.ts";
import type { Log } from "../../platform/log.ts";
import { printable } from "../../platform/printable.ts";
import type { Event } from "../analyze/report/event.ts";
import { type Reason, REASONS } from "../analyze/report/reasons.ts";
import type { ObjectRef } from "../model.ts";

const HEADLINES: Partial<Record<Reason, string>> = {
  ReplacementFailing: "is failing",
  ReloadFailed: "is failing",
  JobFailed: "is failing",
  RestartHalted: "has halted",
  RestartStalled: "has stalled",
  RestartCompleted: "has completed",
};
const TIMEOUT = 5 * SECOND;
const MAX_PENDING = 200;

/** Undefined for an Event that is not worth a line in a chat. Of many failing workloads, only the first is. */
export function chatLine(ref: ObjectRef, { reason, message, repeat, progress }: Event): string | undefined {
  const headline = HEADLINES[reason];
  if (!headline || repeat || (REASONS[reason].isFailure && !progress)) return undefined;
  return `config-watcher: the restart for ${literal(`${describe(ref)} in ${ref.namespace}`)} ${headline}. ${literal(message)}`;
}

/** Chats leave code as it is, apart from Slack's three entities. A zero-width space disarms what some still find in it. */
function literal(text: string): string {
  const plain = printable(text)
    .replaceAll("`", "'")
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;");
  return `\`${plain.replace(/@|:(?=\/\/)/g, "$&\u200b")}\``;
}

/** Posts to a chat's webhook. Nothing waits for it. Its URL is a credential, so no error's own words are logged. */
export class Notifier {
  readonly #url: URL;
  #background: Background | undefined;

  constructor(url: URL) {
    this.#url = url;
  }

  notify(log: Log, ref: ObjectRef, event: Event): void {
    const text = chatLine(ref, event);
    if (text === undefined) return;
    this.#background ??= new Background(log.child({ object: undefined, eventId: undefined }), MAX_PENDING);
    this.#background.run(`tell NOTIFY_URL of ${keyOf(ref)}`, async () => {
      const post = { headers: { "content-type": "application/json" }, body: JSON.stringify({ text }) };
      const status = await postTo(this.#url, post, { signal: AbortSignal.timeout(TIMEOUT) }).catch(
        (error: NodeJS.ErrnoException) => Promise.reject(new Error(`no answer came (${error.code})`)),
      );
      if (status >= 300) throw new Error(`it answered ${status}`);
    });
  }
}

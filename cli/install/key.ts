import { randomBytes } from "node:crypto";
import { CONTROLLER } from "../../functions/config-watcher/api.ts";
import type { Kubernetes } from "../../functions/platform/kubernetes/client.ts";
import { failedWith } from "../../functions/platform/kubernetes/errors.ts";
import { secrets } from "../../functions/platform/kubernetes/resources.ts";
import { say } from "../output.ts";
import { INSTALL_LABEL } from "./release.ts";

/** As the `secrets` component names them. */
export const KEY_SECRET = "config-watcher-fingerprint-key";
export const KEY_ENTRY = "key";

/** Create, never apply: under a new key no recorded fingerprint could be compared. */
export async function ensureKey(kubernetes: Kubernetes, home: string): Promise<void> {
  const metadata = {
    name: KEY_SECRET,
    labels: { "app.kubernetes.io/name": CONTROLLER, [INSTALL_LABEL]: home },
  };
  try {
    await kubernetes.create(secrets(home), {
      metadata,
      stringData: { [KEY_ENTRY]: randomBytes(32).toString("hex") },
    });
    say(`secret/${KEY_SECRET} created`);
  } catch (error) {
    if (!failedWith(error, "conflict")) throw error;
    say(`secret/${KEY_SECRET} kept`);
  }
}

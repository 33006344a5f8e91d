import { readFile } from "node:fs/promises";
import { MINUTE, SECOND } from "../duration.ts";
import { messageOf } from "../error-message.ts";
import { quote } from "../printable.ts";

export interface Credential {
  token?: string | undefined;
  /** PEM. */
  cert?: string | undefined;
  key?: string | undefined;
  /** Milliseconds since the epoch. */
  expiresAt: number;
}

/** Outlasts the retries of one call, so that a failed login does not prompt three times. */
const FAILURE_KEPT = 2 * SECOND;

/** Keeps a credential until it expires or is refused. Calls at the same time share one renewal. */
export class CredentialCache {
  readonly #renew: () => Promise<Credential>;
  #kept: { credential: Promise<Credential>; expiresAt: number } | undefined;

  constructor(renew: () => Promise<Credential>) {
    this.#renew = renew;
  }

  get(): Promise<Credential> {
    if (this.#kept && Date.now() < this.#kept.expiresAt) return this.#kept.credential;
    const kept = { credential: this.#renew(), expiresAt: Infinity };
    this.#kept = kept;
    kept.credential.then(
      ({ expiresAt }) => (kept.expiresAt = expiresAt),
      () => (kept.expiresAt = Date.now() + FAILURE_KEPT),
    );
    return kept.credential;
  }

  /** A late 401 for an earlier credential must not cost the present one. */
  refused(credential: Promise<Credential>): void {
    if (this.#kept?.credential === credential) this.#kept = undefined;
  }
}

/** As kubectl: trimmed, read again each minute, and preferred to a `token` beside it while it can be read. */
export async function readTokenFile(file: string, fallback: string | undefined): Promise<Credential> {
  const expiresAt = Date.now() + MINUTE;
  try {
    const token = (await readFile(file, "utf8")).trim();
    if (token === "") throw new Error("it is empty");
    return { token, expiresAt };
  } catch (cause) {
    if (fallback) return { token: fallback, expiresAt };
    throw new Error(
      `The tokenFile ${quote(file, 300)} cannot be read: ${messageOf(cause)}. Mend the kubeconfig.`,
      { cause },
    );
  }
}

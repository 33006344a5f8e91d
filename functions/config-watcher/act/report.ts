import { setTimeout as sleep } from "node:timers/promises";
import { Background } from "../../platform/controller/background.ts";
import { SECOND } from "../../platform/duration.ts";
import { sendEvent } from "../../platform/http/cloud-events.ts";
import type { Kubernetes } from "../../platform/kubernetes/client.ts";
import { type Regarding, writeEvent } from "../../platform/kubernetes/events.ts";
import type { Log } from "../../platform/log.ts";
import { printable } from "../../platform/printable.ts";
import { type Notice, type Reason, REASONS } from "../analyze/events.ts";
import { isInScope } from "../analyze/scope.ts";
import { describe, type ObjectRef } from "../model.ts";
import type { Settings } from "../settings.ts";
import { CONTROLLER } from "../state/store.ts";
import type { Metrics } from "./metrics.ts";

export const OUTCOME_TYPES: Partial<Record<Reason, string>> = {
  RestartStarted: "io.k8spatterns.restart.started",
  RestartCompleted: "io.k8spatterns.restart.completed",
  RestartStalled: "io.k8spatterns.restart.stalled",
};

const MAX_PENDING = 2000;
const MAX_WORKLOADS_WARNED = 10;

/** Tells people and machines what happened. No restart waits for it, and its failures are only logged. */
export class Reporter {
  readonly #kubernetes: Kubernetes;
  readonly #settings: Settings;
  readonly #metrics: Metrics;
  readonly #events: Background;
  readonly #outcomes: Background;

  constructor(kubernetes: Kubernetes, settings: Settings, metrics: Metrics, log: Log) {
    this.#kubernetes = kubernetes;
    this.#settings = settings;
    this.#metrics = metrics;
    this.#events = new Background(log, MAX_PENDING);
    this.#outcomes = new Background(log, MAX_PENDING / 10);
  }

  report(log: Log, { kind, namespace, name }: ObjectRef, uid: string | undefined, notices: Notice[]): void {
    const ref = { kind, namespace, name };
    if (!isInScope(ref, this.#settings)) return;
    for (const notice of notices) {
      const { reason, message, workloads = [] } = notice;
      const isWarning = REASONS[reason] === "Warning";
      log[isWarning ? "warn" : "info"]({ reason }, printable(message));
      this.#write({ apiVersion: "v1", ...ref, uid }, reason, message);
      for (const workload of isWarning ? workloads.slice(0, MAX_WORKLOADS_WARNED) : []) {
        const regarding = {
          apiVersion: workload.apiVersion,
          kind: workload.kind,
          namespace,
          name: workload.name,
          uid: workload.uid,
        };
        this.#write(regarding, reason, `Restart for ${describe(ref)}: ${message}`);
      }
      if (notice.repeat) continue;
      this.#count(notice);
      this.#announce(ref, notice);
    }
  }

  /** Waits, briefly, while Events are piling up. */
  async catchUp(): Promise<void> {
    if (this.#events.size > MAX_PENDING / 2) await sleep(100);
  }

  async idle(): Promise<void> {
    await Promise.all([this.#events.idle(), this.#outcomes.idle()]);
  }

  #write(regarding: Regarding, reason: Reason, note: string): void {
    const event = {
      controller: `k8spatterns.io/${CONTROLLER}`,
      regarding,
      type: REASONS[reason],
      reason,
      note,
    };
    this.#events.run(`write the Event ${reason} on ${describe(regarding)}`, () =>
      writeEvent(this.#kubernetes, event),
    );
  }

  #count({ reason, skipped, progress }: Notice): void {
    if (skipped) this.#metrics.podsSkipped(skipped, reason);
    if (reason === "RestartStalled") this.#metrics.restartStalled();
    if (reason === "RestartCompleted" && progress) this.#metrics.restartCompleted(progress.duration);
  }

  #announce(ref: ObjectRef, { reason, message, progress }: Notice): void {
    const { sink, sinkExtensions: extensions, namespace, service } = this.#settings;
    const type = OUTCOME_TYPES[reason];
    if (!sink || !type || !progress) return;
    const { change, keys, total, remaining, duration } = progress;
    const event = {
      type,
      source: `/apis/serving.knative.dev/v1/namespaces/${namespace}/services/${encodeURIComponent(service)}`,
      subject: `/apis/v1/namespaces/${ref.namespace}/${ref.kind.toLowerCase()}s/${ref.name}`,
      extensions,
      data: {
        object: ref,
        change,
        keys: keys ?? null,
        pods: { total, remaining },
        durationSeconds: duration / SECOND,
        message,
      },
    };
    this.#outcomes.run(`send ${type} to K_SINK`, async () => {
      const status = await sendEvent(sink, event, { timeout: 5 * SECOND });
      if (status >= 300) throw new Error(`it answered ${status}`);
    });
  }
}

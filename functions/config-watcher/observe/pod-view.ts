import type { Kubernetes } from "../../platform/kubernetes/client.ts";
import { pods } from "../../platform/kubernetes/resources.ts";
import { formatSelector } from "../../platform/kubernetes/selector.ts";
import type { Pod } from "../model.ts";
import { type Lens, toPod } from "./pod.ts";

/** One list of Pods, which a watch can keep up to date. */
export class PodView {
  readonly wholeNamespace: boolean;
  resourceVersion = "";
  /** When the API server last told us anything. */
  heardAt = 0;
  /** A watch is running. */
  following = false;
  readonly #pods = new Map<string, Pod>();
  readonly #lens: Lens;
  readonly #labelSelector: string | undefined;
  readonly #watch = new AbortController();

  private constructor(lens: Lens, wholeNamespace: boolean) {
    this.#lens = lens;
    this.#labelSelector = wholeNamespace || !lens.selector ? undefined : formatSelector(lens.selector);
    this.wholeNamespace = this.#labelSelector === undefined;
  }

  static async list(kubernetes: Kubernetes, lens: Lens, wholeNamespace: boolean): Promise<PodView> {
    const view = new PodView(lens, wholeNamespace);
    for await (const page of kubernetes.pages(pods(lens.ref.namespace), {
      labelSelector: view.#labelSelector,
    })) {
      for (const pod of page.items) view.#pods.set(pod.metadata.uid, toPod(pod, lens));
      view.resourceVersion = page.resourceVersion;
    }
    view.heardAt = Date.now();
    return view;
  }

  get pods(): Pod[] {
    return [...this.#pods.values()];
  }

  /** Ends when the watch does, or at `stop`. It is not resumed: the next look lists again. */
  async follow(kubernetes: Kubernetes, onChange: () => void): Promise<void> {
    this.following = true;
    const options = {
      resourceVersion: this.resourceVersion,
      labelSelector: this.#labelSelector,
      signal: this.#watch.signal,
    };
    try {
      for await (const { type, object } of kubernetes.watch(pods(this.#lens.ref.namespace), options)) {
        this.resourceVersion = object.metadata.resourceVersion;
        this.heardAt = Date.now();
        if (type === "BOOKMARK") continue;
        if (type === "DELETED") this.#pods.delete(object.metadata.uid);
        else this.#pods.set(object.metadata.uid, toPod(object, this.#lens));
        onChange();
      }
    } finally {
      this.following = false;
    }
  }

  stop(): void {
    this.#watch.abort();
  }
}

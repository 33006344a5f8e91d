import { OWNER, SERVICE } from "../../functions/expose/model.ts";
import { addresser, events, leases } from "../../functions/platform/kubernetes/resources.ts";
import { BUNDLE, startFunction } from "../../tools/lab/function-process.ts";
import { prefixed } from "../../tools/lab/tenant.ts";
import { until } from "../../tools/lab/until.ts";
import type { Shop } from "./shop.ts";

export const services = addresser<any>("v1", "services");
export const ingresses = addresser<any>("networking.k8s.io/v1", "ingresses");

/** A namespace with the expose controller's shipped accounts. Events reach the function only when a test sends them. */
export class Site {
  readonly shop: Shop;
  readonly namespace: string;
  /** The shop whose function and proxy serve this namespace. */
  home: Shop;

  constructor(shop: Shop) {
    this.shop = this.home = shop;
    this.namespace = shop.namespace;
  }

  static async open(open): Promise<Site> {
    return new Site(await open({ components: ["expose"], start: false }));
  }

  /** Runs the production bundle as the shipped account. */
  async start(settings = {}, ...flags: string[]) {
    const { shop } = this;
    const KUBECONFIG = await shop.kubeconfig(shop.proxy.url, OWNER);
    const command = [process.execPath, BUNDLE, "--controller", "expose", ...flags];
    shop.fn = await startFunction({ KUBECONFIG, EXPOSE_DOMAINS: "example.com", ...settings }, command);
    shop.cleanups.push(shop.fn.kill);
    return shop.fn;
  }

  /** Binds this namespace's shipped Role to another's function. */
  async serveFrom({ shop }: Site) {
    this.home = shop;
    const subjects = [{ kind: "ServiceAccount", name: OWNER, namespace: shop.namespace }];
    await shop.admin.patch(addresser("rbac.authorization.k8s.io/v1", "rolebindings")(this.namespace, OWNER), {
      subjects,
    });
  }

  create(name, metadata) {
    const ports = [
      { name: "http", port: 80 },
      { name: "admin", port: 9000 },
    ];
    return this.shop.admin.create(services(this.namespace), {
      metadata: { name, ...metadata },
      spec: { ports },
    });
  }

  send(name = "web", fn = this.home.fn) {
    return this.home.send(
      "update",
      { ...SERVICE, metadata: { namespace: this.namespace, name } },
      "Reference",
      fn,
    );
  }

  async expose(annotations, name = "web") {
    await this.create(name, { annotations: prefixed(annotations) });
    return this.send(name);
  }

  patch(patch, name = "web") {
    return this.shop.admin.patch(services(this.namespace, name), patch);
  }

  async annotate(annotations, name = "web") {
    await this.patch({ metadata: { annotations: prefixed(annotations) } }, name);
    return this.send(name);
  }

  ingress(name = "web") {
    return this.shop.admin.get(ingresses(this.namespace, name));
  }

  /** Each rule of each Ingress, as `name: host/path > service:port`. */
  async rules() {
    return (await this.shop.admin.list(ingresses(this.namespace))).flatMap(({ metadata, spec }) =>
      spec.rules.flatMap(({ host = "", http }) =>
        http.paths.map(
          ({ path, backend: { service } }) =>
            `${metadata.name}: ${host}${path} > ${service.name}:${service.port.number}`,
        ),
      ),
    );
  }

  leases() {
    return this.shop.admin.list(leases(this.namespace));
  }

  event(reason, text = "") {
    return until(`the Event ${reason}`, async () =>
      (await this.shop.admin.list(events(this.namespace))).find(
        (event) => event.reason === reason && event.note?.includes(text),
      ),
    );
  }

  /** The function's writes, Events aside. */
  writes() {
    return this.home.proxy.calls.filter(({ write, path }) => write && !path.includes("/events"));
  }
}

export const reasons = (summary) => summary.events.map(({ reason }) => reason);

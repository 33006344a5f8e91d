import type { ClusterAccess } from "../cluster/access.ts";
import { type Manifest, renderManifests, serviceEnv } from "../cluster/manifests.ts";
import { type FaultProxy, startFaultProxy } from "../lab/fault-proxy.ts";
import { type FunctionProcess, startFunction } from "../lab/function-process.ts";
import type { Tenant } from "../lab/tenant.ts";
import type { Series } from "./chart.ts";
import { MIB } from "./memory.ts";
import type { Program, Runtime, Runtimes } from "./programs.ts";

export interface RigOptions {
  access: ClusterAccess;
  runtimes: Runtimes;
  quick: boolean;
  /** Where the function writes its CPU profiles, if it is to. */
  profile: string | undefined;
}

export interface Launch {
  command: [node: string, ...parameters: string[]];
  env: Record<string, string>;
}

interface Stoppable {
  stop(): Promise<unknown>;
}

/** What one measure works with. All that it starts here is stopped when it ends, however it ends. */
export class Rig {
  readonly access: ClusterAccess;
  readonly runtimes: Runtimes;
  /** What the measure wants drawn. */
  readonly chart: Series[] = [];
  readonly #options: RigOptions;
  readonly #running: Stoppable[] = [];
  readonly #functions: FunctionProcess[] = [];
  #closed = false;

  constructor(options: RigOptions) {
    this.access = options.access;
    this.runtimes = options.runtimes;
    this.#options = options;
  }

  size<T>(real: T, quick: T): T {
    return this.#options.quick ? quick : real;
  }

  own<T extends Stoppable>(thing: T): T {
    // A measure that ran out of time may still be starting things.
    if (this.#closed) void thing.stop();
    else this.#running.push(thing);
    return thing;
  }

  /** How to start a program with the shipped environment, less the restart delay. */
  async launchOf(program: Program, env: Launch["env"] = {}, runtime = this.runtimes.usual): Promise<Launch> {
    const shipped = serviceEnv(await this.#manifests());
    return {
      command: [runtime.node, ...this.#flagsFor(program, runtime), runtime.scriptOf(program)],
      env: { ...shipped, ...runtime.env, NODE_ENV: "production", RESTART_DELAY: "0s", ...env },
    };
  }

  /** The production bundle as the shipped account, talking to the API server directly unless `env` says otherwise. */
  async startFunction(tenant: Tenant, env: Launch["env"] = {}): Promise<FunctionProcess> {
    const fn = await this.start("serve", { KUBECONFIG: await tenant.kubeconfig(), ...env });
    this.#functions.push(fn);
    return fn;
  }

  /** The same behind a proxy that counts its calls, and slows them. */
  async startCounted(tenant: Tenant): Promise<{ fn: FunctionProcess; proxy: FaultProxy }> {
    const proxy = this.own(await startFaultProxy(this.access));
    return {
      proxy,
      fn: await this.startFunction(tenant, { KUBECONFIG: await tenant.kubeconfig(proxy.url) }),
    };
  }

  async start(program: Program, settings?: Launch["env"]): Promise<FunctionProcess> {
    const { env, command } = await this.launchOf(program, settings);
    return this.own(await startFunction(env, command));
  }

  /** The shipped manifest's, in bytes. */
  async memoryLimit(): Promise<number> {
    const service = (await this.#manifests()).find(({ kind }) => kind === "Service");
    const limit = service?.spec?.template?.spec?.containers[0]?.resources?.limits?.memory ?? "";
    if (!/^\d+Mi$/.test(limit)) throw new Error(`The Service's memory limit is "${limit}". Write it in Mi.`);
    return Number.parseInt(limit) * MIB;
  }

  /** The end of the newest function's log, to explain a failure. */
  lastWords(): string {
    return this.#functions.at(-1)?.output().trimEnd().split("\n").slice(-15).join("\n") ?? "";
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const thing of this.#running.splice(0).reverse()) await thing.stop();
  }

  #manifests(): Promise<Manifest[]> {
    return renderManifests(this.access.kubectl, { namespace: "default" });
  }

  #flagsFor(program: Program, { major }: Runtime): string[] {
    const { profile } = this.#options;
    return program === "serve" && profile ? ["--cpu-prof", `--cpu-prof-dir=${profile}-node${major}`] : [];
  }
}

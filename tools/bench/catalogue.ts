import type { ClusterAccess } from "../cluster/access.ts";
import { Tenant } from "../lab/tenant.ts";
import { millisecondsOf } from "./figures.ts";
import { memoryOf } from "./memory.ts";
import { sweep } from "./requests.ts";
import { inBulk } from "./restarts.ts";
import type { Rig } from "./rig.ts";

/** A namespace of watched ConfigMaps, which the function's own first sweep has adopted. */
export interface Catalogue {
  tenant: Tenant;
  size: number;
  adoption: { seconds: number; peak: number };
}

const large = new WeakMap<ClusterAccess, Catalogue>();

/** Filling it takes a minute or more, so the measures on one control plane share it. */
export async function largeCatalogue(rig: Rig): Promise<Catalogue> {
  const catalogue = large.get(rig.access) ?? (await createCatalogue(rig, rig.size(10_000, 300)));
  large.set(rig.access, catalogue);
  return catalogue;
}

export async function createCatalogue(rig: Rig, size: number): Promise<Catalogue> {
  const tenant = await Tenant.create(rig.access);
  await inBulk(size, async (index) => {
    await tenant.createConfig({ podDeleteSelector: `app=app-${index}` }, undefined, `config-${index}`);
  });
  const fn = await rig.startFunction(tenant);
  const milliseconds = await millisecondsOf(async () => {
    // A sweep that runs out of time leaves the rest to the next.
    while (!(await sweep(fn)).finished);
  });
  const { peak } = memoryOf(fn);
  await fn.stop();
  return { tenant, size, adoption: { seconds: milliseconds / 1000, peak } };
}

/** Fails unless the sweep saw every object and had nothing to do. */
export async function idleSweep(fn: { url: string }, size: number): Promise<void> {
  const { finished, watched, visited } = await sweep(fn);
  if (!finished || watched !== size || visited > 0)
    throw new Error(`A sweep of ${size} settled objects saw ${watched} and read ${visited}.`);
}

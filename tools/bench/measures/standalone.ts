import { configMaps } from "../../../functions/platform/kubernetes/resources.ts";
import { Tenant } from "../../lab/tenant.ts";
import { until } from "../../lab/until.ts";
import { figure } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { MB, memoryOf } from "../memory.ts";
import { sweep } from "../requests.ts";
import { inBulk } from "../restarts.ts";
import { metIf } from "../row.ts";

const VALUE = "x".repeat(10_000);

export const standalone: Measure = {
  name: "standalone",
  about: "resident memory with the built-in source, among many unrelated ConfigMaps",
  section: "targets",
  async *run(rig) {
    const tenant = await Tenant.create(rig.access, ["standalone"]);
    const fn = await rig.start("serve", { KUBECONFIG: await tenant.kubeconfig() }, ["--standalone"]);
    const atStart = memoryOf(fn).resident / MB;
    let created = 0;
    for (const size of rig.size([2000, 20_000], [50, 200])) {
      const first = created;
      await inBulk(size - first, async (index) => {
        await tenant.admin.create(configMaps(tenant.namespace), {
          metadata: { name: `other-${first + index}` },
          data: { state: VALUE },
        });
      });
      created = size;
      // Its watch has come this far once an object created last has its record.
      await tenant.createConfig({}, undefined, `last-${size}`);
      await until("the source to catch up", () => tenant.record(`last-${size}`));
      await sweep(fn);
      const resident = memoryOf(fn).resident / MB;
      yield {
        what: `Resident memory, standalone, with ${figure(size)} unrelated ConfigMaps of 10 kB`,
        result: `${figure(resident)} MB`,
        baseline: `just started: ${figure(atStart)} MB`,
        target: "under 128 MB",
        verdict: metIf(resident < 128),
      };
    }
  },
};

import { Tenant } from "../../lab/tenant.ts";
import { figure, interleave, median } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { MB, memoryOf } from "../memory.ts";
import { deliverMany, unrelatedEvent } from "../requests.ts";
import { metIf } from "../row.ts";

const READINGS = 20;
/** In MB. A leak of 400 bytes an event comes to this between the third quarter and the last. */
const FLAT = 5;

export const resident: Measure = {
  name: "resident",
  about: "resident memory after many unrelated events",
  section: "targets",
  cluster: "light",
  async *run(rig) {
    const total = rig.size(50_000, 2000);
    const tenant = await Tenant.create(rig.access);
    const event = unrelatedEvent(tenant.namespace);
    const [fn, bare] = [await rig.startFunction(tenant), await rig.start("bare-http")];
    async function read(server: typeof fn): Promise<number> {
      await deliverMany(server, event, total / READINGS);
      return memoryOf(server).resident / MB;
    }
    const readings = await interleave(
      { warmUps: 0, samples: READINGS },
      { ours: () => read(fn), baseline: () => read(bare) },
    );

    const [ours, baseline] = [trendOf(readings.ours), trendOf(readings.baseline)];
    yield {
      what: `Resident memory after ${figure(total)} unrelated events`,
      result: ours.text,
      baseline: `bare node:http: ${baseline.text}`,
      target: `under 128 MB; flat: at most +${FLAT} MB`,
      verdict: metIf(ours.last < 128 && ours.growth <= FLAT),
    };
  },
};

/** Medians of whole quarters, because single readings rise and fall with the garbage collector. */
function trendOf(readings: number[]): { last: number; growth: number; text: string } {
  const quarter = READINGS / 4;
  const last = median(readings.slice(-1));
  const growth = median(readings.slice(-quarter)) - median(readings.slice(-2 * quarter, -quarter));
  const change = `${growth < 0 ? "" : "+"}${growth.toFixed(1)} MB`;
  return { last, growth, text: `${figure(last)} MB; ${change} from the third quarter to the last` };
}

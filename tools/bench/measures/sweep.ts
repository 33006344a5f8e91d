import { configMaps } from "../../../functions/platform/kubernetes/resources.ts";
import { type Catalogue, createCatalogue, idleSweep, largeCatalogue } from "../catalogue.ts";
import { figure, interleave, median, millisecondsOf, type Pairs, summary } from "../figures.ts";
import type { Measure } from "../measure.ts";
import type { Rig } from "../rig.ts";
import { metIf, type Row } from "../row.ts";

/** What kubectl asks for. */
const PAGE = 500;
/** Linear, with room for noise. A quadratic sweep would come out at 10. */
const LINEAR = 1.5;
const OF_ONE_LIST = 2.5;

interface Swept extends Pairs {
  size: number;
  lists: number;
  others: number;
}

export const idle: Measure = {
  name: "sweep",
  about: "a sweep with nothing to do, at two sizes",
  section: "targets",
  cluster: "catalogue",
  async *run(rig) {
    const catalogues = [await createCatalogue(rig, rig.size(1000, 30)), await largeCatalogue(rig)] as const;
    const [small, large] = [await sweepOf(rig, catalogues[0]), await sweepOf(rig, catalogues[1])];
    // Calls for each object would grow with the objects, and what every sweep does once would not.
    const isConstant = large.others <= small.others;
    const growth = median(large.ours) / large.size / (median(small.ours) / small.size);
    yield { ...rowOf(small), target: "no call per object", verdict: metIf(isConstant) };
    yield {
      ...rowOf(large, `; ${figure(growth)}× the smaller sweep's time per object`),
      target: `at most ${OF_ONE_LIST}×; no call per object; linear: at most ${LINEAR}× per object`,
      verdict: metIf(
        isConstant && growth <= LINEAR && median(large.ours) / median(large.baseline) <= OF_ONE_LIST,
      ),
    };
  },
};

async function sweepOf(rig: Rig, { tenant, size }: Catalogue): Promise<Swept> {
  const fn = await rig.startFunction(tenant);
  const pairs = await interleave(rig.size({ warmUps: 1, samples: 5 }, { warmUps: 1, samples: 2 }), {
    ours: () => millisecondsOf(() => idleSweep(fn, size)),
    baseline: () => millisecondsOf(() => tenant.admin.list(configMaps(tenant.namespace), { limit: PAGE })),
  });
  const counted = await rig.startCounted(tenant);
  await idleSweep(counted.fn, size);
  await Promise.all([fn.stop(), counted.fn.stop()]);
  // Each object at rest gets an Event every 40 minutes, so how many a sweep writes depends on the time since the last.
  const calls = counted.proxy.calls.filter(({ path }) => !path.includes("/events"));
  const lists = calls.filter(({ path }) => /[?&]limit=/.test(path)).length;
  return { ...pairs, size, lists, others: calls.length - lists };
}

function rowOf({ size, ours, baseline, lists, others }: Swept, more = ""): Row {
  const ratio = figure(median(ours) / median(baseline));
  return {
    what: `Sweep with nothing to do, ${figure(size)} watched objects`,
    result: `${summary(ours, "ms")}: ${ratio}×; ${lists} pages and ${others} other calls, Events aside${more}`,
    baseline: `one paged list: ${summary(baseline, "ms")}`,
  };
}

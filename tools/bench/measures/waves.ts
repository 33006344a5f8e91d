import { randomUUID } from "node:crypto";
import { Tenant } from "../../lab/tenant.ts";
import { figure, median, summary } from "../figures.ts";
import type { Measure } from "../measure.ts";
import { allReplaced, connectSource, followChange, secondsOf, settled, setUpApp } from "../restarts.ts";
import { metIf } from "../row.ts";

const START_SECONDS = 2;

export const waves: Measure = {
  name: "waves",
  about: "the time that a restart in waves adds to the Pods' own",
  section: "targets",
  cluster: "light",
  async *run(rig) {
    const { replicas, percent, samples } = rig.size(
      { replicas: 50, percent: 10, samples: 3 },
      { replicas: 10, percent: 50, samples: 1 },
    );
    const tenant = await Tenant.create(rig.access);
    const fn = await rig.startFunction(tenant);
    await setUpApp(
      tenant,
      fn,
      { maxUnavailable: `${percent}%` },
      { replicas, startDelay: `${START_SECONDS}s` },
    );
    await connectSource(rig, tenant, fn);

    const times: number[] = [];
    let fewest = replicas;
    while (times.length < samples) {
      const change = async (): Promise<void> => settled(tenant, await tenant.edit(randomUUID()));
      const course = await followChange(rig, tenant, change, allReplaced(replicas));
      times.push(secondsOf(course));
      fewest = Math.min(fewest, course.fewestReady);
    }

    const wave = Math.floor((replicas * percent) / 100);
    const count = Math.ceil(replicas / wave);
    const ratio = median(times) / (count * START_SECONDS);
    yield {
      what: `Restart of ${replicas} replicas at ${percent}%, each taking ${START_SECONDS} s to start`,
      result: `${summary(times, "s")}: ${figure(ratio)}×; never under ${fewest} Ready`,
      baseline: `${count} waves × ${START_SECONDS} s = ${count * START_SECONDS} s`,
      target: "at most 1.2×",
      // Speed that comes from too large a wave does not count.
      verdict: metIf(ratio <= 1.2 && fewest >= replicas - wave),
    };
  },
};

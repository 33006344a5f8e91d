import { SECOND } from "../../../functions/platform/duration.ts";
import type { CronJobSpec } from "../schedule.ts";
import { faultOf, valueIn } from "../values.ts";
import type { ApiServer, Resources } from "./api-server.ts";
import { objectsIn } from "./pods.ts";
import type { Reading } from "./volumes.ts";

const TO_START = 2 * SECOND;
const USUAL_SECONDS = 5;

/** It reads its objects as it starts, and fails in the end if one was bad. Its Pod is not modelled. */
export function runJob(
  server: ApiServer,
  { metadata, spec }: Resources["jobs"],
  { name, takes = USUAL_SECONDS }: CronJobSpec,
  onRead: (readings: Reading[]) => void,
): void {
  server.clock.later(TO_START, () => {
    const readings = objectsIn(spec?.template.spec).map((object): Reading => {
      const found = server.get("configmaps", object);
      const resourceVersion = Number(found?.metadata.resourceVersion ?? 0);
      return { object, value: found ? valueIn(found.data) : "missing", resourceVersion };
    });
    onRead(readings);
    const end = readings.some(({ value }) => faultOf(value, name))
      ? { type: "Failed", reason: "BackoffLimitExceeded" }
      : { type: "Complete" };
    server.clock.later(takes * SECOND, () =>
      server.setStatus("jobs", metadata.name, { conditions: [{ ...end, status: "True" }] }),
    );
  });
}

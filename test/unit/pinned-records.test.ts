import { expect, test } from "vitest";
import { readFacts } from "../../functions/config-watcher/state/event-facts.ts";
import { parseInstall } from "../../functions/config-watcher/state/install-record.ts";
import { parseRecord } from "../../functions/config-watcher/state/object-record.ts";
import { parseWorkloadRecord } from "../../functions/config-watcher/state/workload-record.ts";
import { parseSemaphore } from "../../functions/platform/scheduling/semaphore.ts";
import { INTERRUPTIONS_OF } from "../support/interruptions.ts";
import { pinnedStates, ROLE } from "../support/pinned-state.ts";
import { unreadableTo } from "../support/release-schemas.ts";

const PARSERS = {
  record: (text) => parseRecord(text).record,
  wave: parseWorkloadRecord,
  slots: parseSemaphore,
  install: parseInstall,
};

const STATES = Object.entries(INTERRUPTIONS_OF).flatMap(([release, names]) =>
  names.map((name) => ({ release, name, ...pinnedStates(release)[name] })),
);

test.each(STATES)("the Leases that $release wrote open whole: $name", ({ release, leases }) => {
  const written = leases.map(({ labels, record }) => ({ role: labels[ROLE], record }));

  expect(written.map(({ role }) => role)).toEqual(expect.arrayContaining(["record", "install"]));
  for (const { role, record } of written) expect(PARSERS[role](JSON.stringify(record)), role).toEqual(record);
  // This holds our copy of the release's schemas to what the release really wrote.
  expect(unreadableTo(release, written)).toEqual([]);
});

test("the annotations on 8cda5c6's Events open whole", () => {
  const all = Object.values(pinnedStates("8cda5c6")).flatMap(({ events }) => events);
  const facts = all.map(({ annotations }) => readFacts(annotations));
  const parsed = (text) => text && JSON.parse(text);

  expect(facts).toEqual(
    all.map(({ annotations }) => ({
      status: parsed(annotations["k8spatterns.io/status"]),
      cause: parsed(annotations["k8spatterns.io/cause"]),
    })),
  );
  expect(new Set(facts.flatMap(Object.keys))).toEqual(new Set(["status", "cause"]));
});

test("a release's schemas refuse a field that has changed its type", () => {
  const { record } = pinnedStates("8cda5c6").halted.leases.find(({ labels }) => labels[ROLE] === "record");
  record.restart.halted = "api";
  expect(unreadableTo("8cda5c6", [{ role: "record", record }])).toEqual([
    expect.stringContaining("restart.halted"),
  ]);
});

import { objectsOf } from "../../functions/config-watcher/api.ts";
import { listOf } from "../../functions/platform/phrases.ts";
import { EXIT, type ExitCode } from "../exit.ts";
import { findInstallation } from "../installation.ts";
import { notFound } from "../inventory.ts";
import { formatName, type Options, parseName } from "../options.ts";
import { printData, printTable, remark } from "../output.ts";
import { changesIn, changesInEvents, describeChange, describeOutcome } from "../status/changes.ts";
import { about, hasRecords, readEventLog } from "../status/event-log.ts";

const MAX_CHANGES = 10;

export async function history(name: string, options: Options): Promise<ExitCode> {
  const named = parseName(name);
  const installation = await findInstallation(options);
  const { kubernetes, state, namespace } = installation;
  const ref = { ...named, namespace };
  const record = (await hasRecords(installation)) ? await state.peekRecord(ref) : undefined;
  const changes = record
    ? changesIn(record)
    : changesInEvents(about(await readEventLog(kubernetes, namespace), ref));
  if (!record && changes.length === 0 && !(await kubernetes.get(objectsOf(ref.kind)(namespace, ref.name))))
    throw notFound(ref);

  const items = changes.slice(0, MAX_CHANGES).map(describeChange);
  if (options.output) printData(options.output, { ...ref, source: record ? "records" : "events", items });
  else if (items.length === 0) remark(`No change of ${formatName(ref)} is known.`);
  else
    printTable(
      ["CHANGED", "KEYS", "MANAGER", "OUTCOME"],
      items.map((change) => [
        change.at ?? "-",
        listOf(change.keys ?? [], 3) || "-",
        change.manager ?? "-",
        describeOutcome(change) ?? "pending",
      ]),
    );
  if (!record)
    remark(
      "This comes from Events, which expire after about an hour. The record, if you may read one, has the last ten changes.",
    );
  return EXIT.ok;
}

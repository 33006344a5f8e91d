import type { ObjectRef } from "../../functions/config-watcher/api.ts";
import type { Installation } from "../installation.ts";
import { readEventStatuses } from "../status/event-status.ts";
import type { Forecast } from "./forecast.ts";

/** Adds what Events say of a restart that is pending. A file may be the very edit that mends its blockers, but lifts no pause. */
export async function withPending({ kubernetes }: Installation, forecast: Forecast): Promise<Forecast> {
  const { kind, namespace, name, basis, watched } = forecast;
  if (!watched || basis === "newObject") return forecast;
  const ref: ObjectRef = { kind, namespace, name };
  const selection = { namespace, names: [ref], selector: undefined, omitsUnwatched: true };
  const [status] = await readEventStatuses(kubernetes, selection, new Set());
  if (!status || ["current", "unknown"].includes(status.state)) return forecast;
  const blockers = status.blockers.filter(
    ({ reason, message }) =>
      basis !== "file" || (reason === "RestartPaused" && message.includes("config-watcher resume")),
  );
  return {
    ...forecast,
    blocked: forecast.blocked || blockers.length > 0,
    notes: [
      ...forecast.notes,
      `Events show a restart that is pending already (${status.state}), which this does not include.`,
      ...blockers.map(({ reason, message }) => `${reason}: ${message}`),
    ],
  };
}

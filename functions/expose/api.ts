// All that the command imports of this controller.

export { REASONS } from "./analyze/events.ts";
export { mentionsExpose, readIntent } from "./analyze/intent.ts";
export { EXPOSE } from "./controller.ts";
export { CONTROLLER, SERVICE } from "./model.ts";
export { ROUTE_KINDS, routeKindOf } from "./routes/kinds.ts";
export { readSettings, type Settings } from "./settings.ts";

import { NODE_REBOOT } from "../node-reboot/controller.ts";
import { type Serve, serverOf } from "../platform/controller/serve.ts";

export const serve: Serve = serverOf(NODE_REBOOT);

import { EXPOSE } from "../expose/controller.ts";
import { type Serve, serverOf } from "../platform/controller/serve.ts";

export const serve: Serve = serverOf(EXPOSE);

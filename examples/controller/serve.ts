import { serverOf } from "../../functions/platform/controller/serve.ts";
import { NAMESPACE_EXPIRY } from "./namespace-expiry.ts";

await serverOf(NAMESPACE_EXPIRY)(process.env, { standalone: process.argv.includes("--standalone") });

import { constants } from "node:os";
import { InvalidArgumentError, Option, program } from "commander";
import { formatDuration } from "../../functions/platform/duration.ts";
import { messageOf } from "../../functions/platform/error-message.ts";
import type { GuestOptions } from "./guest-main.ts";
import { onContext } from "./on-context.ts";
import { onGuest } from "./on-guest.ts";

/** An unset shell variable must not fall back to the current context. */
function notEmpty(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It is empty.");
  return text;
}

const { context, ...options } = program
  .name("npm run test:node --")
  .description("Runs the tests in test/node on a real kubelet, in a QEMU guest.")
  .option("--only <text...>", "the tests with any of these texts in their names")
  .option("--record", "write the statuses that the kubelet reports to test/fixtures/kubelet-statuses.json")
  .option("--context <name>", "use new namespaces of this cluster instead, such as kind", notEmpty)
  .option(
    "--knative [image]",
    "with --context: also install on that cluster's Knative, from this image or with none",
    notEmpty,
  )
  .addOption(
    new Option("--reboot", "test node-reboot on two guests instead, which takes about 7 minutes").conflicts([
      "context",
      "record",
    ]),
  )
  .addOption(
    new Option("--keep", "run no test, and leave the guest's cluster up until Ctrl-C").conflicts([
      "context",
      "only",
      "record",
    ]),
  )
  .parse()
  .opts<GuestOptions & { context?: string }>();
if (options.knative && context === undefined)
  program.error("error: the guest has no Knative. Name a cluster that has it, with --context.");

const interruption = new AbortController();
const { signal } = interruption;
for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  process.on(name, () => {
    process.exitCode = 128 + constants.signals[name];
    interruption.abort();
  });
}

const startedAt = Date.now();
try {
  const code = await (context === undefined ? onGuest(options, signal) : onContext(context, options, signal));
  process.exitCode ??= code;
  console.error(`Took ${formatDuration(Date.now() - startedAt)}.`);
} catch (error) {
  if (!signal.aborted) console.error(messageOf(error));
  process.exitCode ??= 1;
}

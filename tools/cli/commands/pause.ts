import { EXIT, type ExitCode } from "../exit.ts";
import { findInstallation } from "../installation.ts";
import type { Options } from "../options.ts";
import { printData, say, timestamp } from "../output.ts";

/** The emergency stop, and its release. */
export async function setPaused(paused: boolean, options: Options): Promise<ExitCode> {
  const { state, home, found } = await findInstallation(options);
  // A stop that is written where no function reads it would look like success.
  if (!found && options.stateNamespace === undefined)
    throw new Error(
      `No install was found from namespace ${home}. Name its namespace with --state-namespace.`,
    );
  const { pausedAt } = await state.updateInstall((install) => ({
    ...install,
    pausedAt: paused ? (install.pausedAt ?? Date.now()) : undefined,
  }));
  if (options.output) printData(options.output, { namespace: home, paused, pausedAt: timestamp(pausedAt) });
  else if (paused)
    say(
      `Paused the install in namespace ${home}. No further wave starts, and changes stay owed until config-watcher resume.`,
    );
  else say(`Resumed the install in namespace ${home}. Restarts that are owed go on by the next sweep.`);
  return EXIT.ok;
}
